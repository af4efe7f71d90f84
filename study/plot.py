"""Each published gain beside ours."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosa_keras.outputs import Output
from study.claims import CLAIMS, Claim
from study.findings import Findings

_METRICS = ("CIDEr-D", "BLEU-4")


def save_plot(found: Findings, out: Output) -> None:
    panels = [[c for c in CLAIMS if c.metric == m and c.published is not None] for m in _METRICS]
    figure = Figure(figsize=(8, 6), layout="constrained")
    all_axes = figure.subplots(len(panels), height_ratios=list(map(len, panels)))
    for axes, claims in zip(all_axes, panels, strict=True):
        _draw(axes, claims, found)
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    with out.writing() as partial:
        figure.savefig(partial, dpi=110)


def _draw(axes: Axes, claims: list[Claim], found: Findings) -> None:
    places = range(len(claims))
    axes.axvline(0, color="0.4", linewidth=0.8)
    axes.plot([claim.published or 0 for claim in claims], places, "kx", label="Paper, on COCO")
    gains = {y: gain for y, claim in enumerate(claims) if (gain := found.gain(claim))}
    values, margins = [x.value for x in gains.values()], [x.margin for x in gains.values()]
    axes.errorbar(values, list(gains), xerr=margins, fmt="o", label="Ours, on Flickr8k")
    axes.set_yticks(places, [claim.title for claim in claims])
    axes.set(xlabel=f"Gain in {claims[0].metric}", ylim=(len(claims) - 0.4, -0.6))

"""Each published gain beside ours."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosa_keras.outputs import Output
from study.claims import CLAIMS, Claim
from study.findings import Findings

_METRICS = ("CIDEr-D", "BLEU-4")
_APART = 0.25


def save_plot(findings: dict[str, Findings], out: Output) -> None:
    panels = [[c for c in CLAIMS if c.metric == m and c.published is not None] for m in _METRICS]
    figure = Figure(figsize=(8, 6), layout="constrained")
    all_axes = figure.subplots(len(panels), height_ratios=list(map(len, panels)))
    for axes, claims in zip(all_axes, panels, strict=True):
        _draw(axes, claims, findings)
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    with out.writing() as partial:
        figure.savefig(partial, dpi=110)


def _draw(axes: Axes, claims: list[Claim], findings: dict[str, Findings]) -> None:
    metric, places = claims[0].metric, range(len(claims))
    if spread := findings["test"].spread(metric):
        axes.axvspan(-spread, spread, color="0.92", label="Seeds' spread on test")
    axes.axvline(0, color="0.4", linewidth=0.8)
    published = [claim.published or 0 for claim in claims]
    axes.plot(published, [y - _APART for y in places], "kx", label="Paper, on COCO")
    for number, (split, found) in enumerate(findings.items()):
        gains = {
            y + number * _APART: gain.estimate
            for y, claim in enumerate(claims)
            if (gain := found.gain(claim))
        }
        colour, ys, estimates = f"C{number}", list(gains), gains.values()
        axes.hlines(ys, [x.low for x in estimates], [x.high for x in estimates], colour)
        axes.plot([x.value for x in estimates], ys, "o", color=colour, label=f"Ours, on {split}")
    axes.set_yticks(places, [claim.title for claim in claims])
    axes.set(xlabel=f"Gain in {metric}", ylim=(len(claims) - 0.4, -0.6))

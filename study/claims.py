"""What the papers say is better than what, and when a measured gain counts."""

from typing import NamedTuple

from study.rows import BASE, COSA


class Claim(NamedTuple):
    """The mean of the rows `better` beats that of `worse`; in the paper, by `published`."""

    title: str
    better: tuple[str, ...]
    worse: tuple[str, ...]
    metric: str = "CIDEr-D"
    published: float | None = None


def _pair(
    better: str, worse: str, metric: str = "CIDEr-D", published: float | None = None
) -> Claim:
    return Claim(f"{better} over {worse}", (better,), (worse,), metric, published)


# The published gains are on COCO.
CLAIMS = (
    # CoSA-Net, tables 4, 1 and 2.
    Claim("base-ham over base", ("base-ham",), BASE, published=115.9 - 114.0),
    _pair("base-ham-refine", "base-ham", published=116.4 - 115.9),
    Claim("base-sdm over base", ("base-sdm",), BASE, published=115.3 - 114.0),
    Claim("cosa over base", COSA, BASE, published=116.9 - 114.0),
    _pair("updown-cosa", "updown", published=117.3 - 115.1),
    _pair("cosa-self-critical", "cosa", published=128.5 - 116.9),
    Claim("ensemble-of-seeds over cosa", ("ensemble-of-seeds",), COSA, published=118.3 - 116.9),
    # Supportive and Self Attentions, tables I and II.
    _pair("sat-kv", "sat", "BLEU-4", 22.36 - 21.36),
    _pair("sat-kvsa", "sat-kv", "BLEU-4", 23.21 - 22.36),
    _pair("anet", "sat", "BLEU-4", 23.38 - 21.36),
    _pair("anet", "anet-no-residual", "BLEU-4", 23.38 - 22.66),
    _pair("anet-no-residual", "anet-no-residual-shortcut", "BLEU-4", 22.66 - 21.92),
    # In neither paper.
    _pair("sat-hard", "sat", "BLEU-4"),
    Claim("cosa-full over cosa", ("cosa-full",), COSA),
    _pair("updown", "outside-updown"),
    *(_pair("sweep-k-6", f"sweep-{x}") for x in ("k-3", "k-12", "threshold-0.01", "threshold-1")),
    *(_pair("sweep-gamma-1", f"sweep-gamma-{x}", "BLEU-4") for x in ("0.1", "10")),
)


def verdict(gain: float, low: float, high: float, spread: float | None) -> str:
    """A gain or a loss counts if its interval excludes zero and it exceeds the seeds' spread."""
    if spread is None or abs(gain) <= spread or low <= 0 <= high:
        return "undecided"
    return "holds" if gain > 0 else "reversed"

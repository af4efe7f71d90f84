"""What the papers say is better than what, and what might explain a gain or its lack."""

from typing import NamedTuple


class Claim(NamedTuple):
    """The model `better` beats `worse`; in the paper, by `published`."""

    better: str
    worse: str
    metric: str = "CIDEr-D"
    published: float | None = None

    @property
    def title(self) -> str:
        return f"{self.better} over {self.worse}"


# The highest in CIDEr-D, picked by that score, so their gains lean high.
_LEADERS = tuple(Claim(x, "base") for x in ("transformer-cosa", "cosa-full"))

# The published gains are on COCO.
CLAIMS = (
    # CoSA-Net, tables 4, 1 and 2.
    Claim("base-ham", "base", published=115.9 - 114.0),
    Claim("base-ham-refine", "base-ham", published=116.4 - 115.9),
    Claim("base-sdm", "base", published=115.3 - 114.0),
    Claim("cosa", "base", published=116.9 - 114.0),
    Claim("updown-cosa", "updown", published=117.3 - 115.1),
    Claim("cosa-self-critical", "cosa", published=128.5 - 116.9),
    Claim("ensemble-of-seeds", "base-ham-refine", published=118.3 - 116.9),  # There, of `cosa`.
    # Supportive and Self Attentions, tables I and II.
    Claim("sat-kv", "sat", "BLEU-4", 22.36 - 21.36),
    Claim("sat-kvsa", "sat-kv", "BLEU-4", 23.21 - 22.36),
    Claim("anet", "sat", "BLEU-4", 23.38 - 21.36),
    Claim("anet", "anet-no-residual", "BLEU-4", 23.38 - 22.66),
    Claim("anet-no-residual", "anet-no-residual-shortcut", "BLEU-4", 22.66 - 21.92),
    # In neither paper.
    Claim("transformer", "base"),
    Claim("transformer-cosa", "transformer"),
    Claim("cosa-full", "cosa"),
    Claim("sat-hard", "sat", "BLEU-4"),
    *_LEADERS,
)

# On dev alone.
QUESTIONS = (
    # Do short captions hide a gain?
    Claim("few-cosa-bare", "few-base-bare"),
    Claim("cosa-ungated-plain-search", "base-plain-search"),
    Claim("cosa-plain-search", "base-plain-search"),
    Claim("cosa-ungated", "base"),
    # Do the heads get in each other's way?
    Claim("cosa", "cosa-ungated"),
    *(Claim(f"cosa-ungated-{x}", "cosa-ungated") for x in ("own-classifier", "head-loss")),
    Claim("cosa-dropout-0.25-shared", "cosa-dropout-0.25"),
    # Does it need other regions?
    Claim("base", "base-grid-1"),
    *(Claim(f"few-cosa{x}", f"few-base{x}") for x in ("", "-grid-7", "-detr")),
    # Or more dropout?
    Claim("cosa-dropout-0.25", "base-dropout-0.25"),
    Claim("cosa-ungated-dropout-0.5", "base-dropout-0.5"),
    # The other paper.
    *(Claim(f"few-anet{x}", f"few-sat{x}", "BLEU-4") for x in ("-bare", "")),
    Claim("anet-plain-search", "sat-plain-search", "BLEU-4"),
    Claim("sat-kvsa-summed", "sat-kvsa", "BLEU-4"),
    # The common defaults.
    *(Claim(f"few-{x}", f"few-{x}-bare") for x in ("base", "cosa", "sat", "anet")),
    Claim("base-larger-features", "base"),
    # On the recipes' own schedule.
    *(Claim(f"{x}-longer-dropout-0.25", f"{x}-longer-dropout-0.5") for x in ("base", "few-base")),
    *(
        Claim(f"{x}-longer-dropout-0.25", "base-longer-dropout-0.25")
        for x in ("transformer", "cosa")
    ),
    Claim("base-longer-dropout-0.25", "base"),
    # Which model to train.
    *_LEADERS,
)

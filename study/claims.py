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


# The published gains are on COCO.
CLAIMS = (
    # CoSA-Net, tables 4, 1 and 2.
    Claim("base-ham", "base", published=115.9 - 114.0),
    Claim("base-ham-refine", "base-ham", published=116.4 - 115.9),
    Claim("base-sdm", "base", published=115.3 - 114.0),
    Claim("cosa", "base", published=116.9 - 114.0),
    Claim("updown-cosa", "updown", published=117.3 - 115.1),
    Claim("cosa-self-critical", "cosa", published=128.5 - 116.9),
    Claim("ensemble-of-seeds", "cosa", published=118.3 - 116.9),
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
)

# On dev alone.
QUESTIONS = (
    Claim("lead-as-printed-plain-search", "lead-base-plain-search"),
    Claim("lead-as-printed", "lead-base"),
    Claim("lead-shared-dropout", "lead-as-printed"),
    *(Claim(f"lead-{x}", "lead-shared-dropout") for x in ("own-classifier", "head-loss")),
    *(Claim(f"lead-cosa-{x}", f"lead-base-{x}") for x in ("grid-4", "grid-7", "detr")),
    *(Claim(f"sweep-{x}", "sweep-k-6") for x in ("k-3", "k-12", "threshold-0.01", "threshold-1")),
    Claim("anet-plain-search", "sat-plain-search", "BLEU-4"),
    Claim("anet", "sat", "BLEU-4"),
    *(Claim(f"sweep-gamma-{x}", "sweep-gamma-1", "BLEU-4") for x in ("sum", "0.1", "10")),
)

"""The systems of the study, in the order in which they run."""

from dataclasses import dataclass, replace

SPLITS = ("dev", "test")
DEV = ("dev",)

# The last epoch is kept, so that neither list of photos chooses anything.
SETUP = ("encoder=siglip2-base", "least_validation=1000000")
_LONG = (
    *("epochs=6", "lr_decay.epochs=6"),
    *("lr_decay.shape=cosine", "lr_decay.factor=0.02", "lr_decay.warmup=0.03"),
)
_SHORT = ("epochs=3", "lr_decay.factor=0.5")


@dataclass(frozen=True)
class Trained:
    """A run of `cosa train`. `origin` and `teacher` name other rows.

    With `photos`, it learns from only the first so many.
    """

    recipe: str
    settings: tuple[str, ...] = ()
    origin: str | None = None
    teacher: str | None = None
    splits: tuple[str, ...] = SPLITS
    photos: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class Searched:
    """Other rows' models, as an ensemble if there are several. A `plain` search has no penalty."""

    members: tuple[str, ...]
    plain: bool = False
    splits: tuple[str, ...] = SPLITS


Row = Trained | Searched

_SEEDED = (
    *("cosa", "base", "base-sdm", "base-ham", "base-ham-refine"),
    *("transformer", "transformer-cosa"),
)
_ALONE = (
    *("sat", "sat-kv", "anet", "anet-no-residual", "anet-no-residual-shortcut", "sat-hard"),
    *("updown", "updown-cosa"),
)
_AS_PRINTED = ("head_loss=0", "cell.shared_dropout=false", "cell.own_classifier=false")
_HEADS = {
    "as-printed": (),
    "shared-dropout": ("cell.shared_dropout=true",),
    "own-classifier": ("cell.shared_dropout=true", "cell.own_classifier=true"),
    "head-loss": ("cell.shared_dropout=true", "head_loss=0.5"),
}
_REGIONS = {"grid-4": ("grid=4",), "grid-7": ("grid=7",), "detr": ("encoder=detr",)}
_FEW_PHOTOS = 2000
_SEEDED_LEADS = ("lead-base", "lead-base-grid-4")  # What a seed moves in short runs.


def seeds_of(model: str) -> tuple[str, ...]:
    """The rows that differ from this one in their seed alone, with itself."""
    more = (1, 2) if model in (*_SEEDED, *_SEEDED_LEADS) else ()
    return model, *(f"{model}-seed-{seed}" for seed in more)


def _short(
    recipe: str, *settings: str, teacher: str | None = None, photos: int | None = None
) -> Trained:
    return Trained(recipe, (*_SHORT, *settings), None, teacher, DEV, photos)


def _seeded(model: str, row: Row) -> dict[str, Row]:
    if isinstance(row, Searched):
        return {model: row}
    return {name: replace(row, seed=seed) for seed, name in enumerate(seeds_of(model))}


LEADS: dict[str, Row] = {
    "lead-base": _short("base"),
    **{f"lead-{name}": _short("cosa", *_AS_PRINTED, *own) for name, own in _HEADS.items()},
    **{
        f"lead-{recipe}-{name}": _short(recipe, *own, photos=_FEW_PHOTOS)
        for name, own in _REGIONS.items()
        for recipe in ("base", "cosa")
    },
    **{
        f"{name}-plain-search": Searched((name,), plain=True, splits=DEV)
        for name in ("lead-base", "lead-as-printed", "sat", "anet")
    },
    "sweep-gamma-sum": _short("sat-kvsa", "cell.summed=true", teacher="sat"),
    **{f"sweep-gamma-{x}": _short(f"sweep/gamma-{x}", teacher="sat") for x in ("1", "0.1", "10")},
    **{
        f"sweep-{name}": _short(f"sweep/{name}")
        for name in ("k-6", "k-3", "k-12", "threshold-0.01", "threshold-1")
    },
}

MODELS: dict[str, Row] = {
    **{name: Trained(name, _LONG) for name in _SEEDED},
    "ensemble-of-seeds": Searched(seeds_of("cosa")),
    "cosa-self-critical": Trained("cosa", ("epochs=0", "self_critical.epochs=3"), origin="cosa"),
    **{name: Trained(name, _LONG) for name in _ALONE},
    **{name: Trained(name, _LONG, teacher="sat") for name in ("sat-kvsa", "cosa-full")},
    **LEADS,
}
ROWS = {name: x for model, row in MODELS.items() for name, x in _seeded(model, row).items()}

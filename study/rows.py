"""The systems of the study, in the order in which they run."""

from dataclasses import dataclass, replace

SPLITS = ("dev", "test")
DEV = ("dev",)
TAKEN_APART = ("cosa", "cosa-ungated")

# The last epoch is kept, so that neither list of photos chooses anything.
SETUP = (
    *("encoder=siglip2-base", "precision=float32", "least_validation=1000000"),
    *("cell.dropout=0.1", "epochs=5", "lr_decay.epochs=5"),
    *("lr_decay.shape=cosine", "lr_decay.factor=0.02", "lr_decay.warmup=0.03"),
)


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
_SEEDED_TRIALS = ("few-base", "few-cosa")
_UNGATED = "cell.gated_hidden=false"
_HEADS = {
    "ungated": (_UNGATED,),
    "ungated-own-classifier": (_UNGATED, "cell.own_classifier=true"),
    "ungated-head-loss": (_UNGATED, "head_loss=0.5"),
    "ungated-dropout-0.5": (_UNGATED, "cell.dropout=0.5"),
    "dropout-0.25": ("cell.dropout=0.25",),
    "dropout-0.25-shared": ("cell.dropout=0.25", "cell.shared_dropout=true"),
}
_TEN_EPOCHS = (  # The recipes' own schedule.
    *("epochs=10", "lr_decay.epochs=1"),
    *("lr_decay.shape=stairs", "lr_decay.factor=0.8", "lr_decay.warmup=0"),
)
_BARE = (  # Without the common defaults.
    *("feature_scale=null", "frequency_bias=false", "label_smoothing=0"),
    *("length_penalty=0", "repeat_penalty=0"),
)
_REGIONS = {"": (), "-grid-7": ("grid=7",), "-detr": ("encoder=detr",)}
_FEW_PHOTOS = 2000


def seeds_of(model: str) -> tuple[str, ...]:
    """The rows that differ from this one in their seed alone, with itself."""
    more = (1, 2) if model in (*_SEEDED, *_SEEDED_TRIALS) else ()
    return model, *(f"{model}-seed-{seed}" for seed in more)


def photos_of(model: str) -> int | None:
    """How many it learnt from, if not from all."""
    row = MODELS[model]
    return photos_of(row.members[0]) if isinstance(row, Searched) else row.photos


def fits_a_pack(row: Row) -> bool:
    """A pack has all the photos, and one kind of features."""
    if isinstance(row, Searched):
        return True
    return not (row.photos or any(x.startswith(("encoder=", "grid=")) for x in row.settings))


def _trial(recipe: str, *settings: str, teacher: str | None = None) -> Trained:
    return Trained(recipe, settings, teacher=teacher, splits=DEV)


def _on_few(recipe: str, *settings: str) -> Trained:
    return replace(_trial(recipe, *settings), photos=_FEW_PHOTOS)


def _seeded(model: str, row: Row) -> dict[str, Row]:
    if isinstance(row, Searched):
        return {model: row}
    return {name: replace(row, seed=seed) for seed, name in enumerate(seeds_of(model))}


TRIALS: dict[str, Row] = {
    **{f"cosa-{name}": _trial("cosa", *own) for name, own in _HEADS.items()},
    **{
        f"few-{recipe}{name}": _on_few(recipe, *own)
        for name, own in _REGIONS.items()
        for recipe in ("base", "cosa")
    },
    **{
        f"{name}-plain-search": Searched((name,), plain=True, splits=DEV)
        for name in ("base", "cosa", "cosa-ungated", "sat", "anet")
    },
    "sat-kvsa-summed": _trial("sat-kvsa", "cell.summed=true", teacher="sat"),
    **{f"few-{name}": _on_few(name) for name in ("sat", "anet")},
    **{f"few-{name}-bare": _on_few(name, *_BARE) for name in ("base", "cosa", "sat", "anet")},
    "base-larger-features": _trial("base", "feature_scale=0.5"),
    "base-grid-1": _trial("base", "grid=1"),
    **{f"base-dropout-{x}": _trial("base", f"cell.dropout={x}") for x in (0.25, 0.5)},
    **{
        f"{few}base-longer-dropout-{x}": make("base", *_TEN_EPOCHS, f"cell.dropout={x}")
        for few, make in (("", _trial), ("few-", _on_few))
        for x in (0.25, 0.5)
    },
    **{
        f"{x}-longer-dropout-0.25": _trial(x, *_TEN_EPOCHS, "cell.dropout=0.25")
        for x in ("transformer", "cosa")
    },
}

MODELS: dict[str, Row] = {
    **{name: Trained(name) for name in _SEEDED},
    "ensemble-of-seeds": Searched(seeds_of("base-ham-refine")),
    "cosa-self-critical": Trained("cosa", ("epochs=0", "self_critical.epochs=3"), origin="cosa"),
    **{name: Trained(name) for name in _ALONE},
    **{name: Trained(name, teacher="sat") for name in ("sat-kvsa", "cosa-full")},
    **TRIALS,
}
ROWS = {name: x for model, row in MODELS.items() for name, x in _seeded(model, row).items()}

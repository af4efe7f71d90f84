"""The systems of the study, in the order in which they run."""

from dataclasses import dataclass

SPLITS = ("dev", "test")


@dataclass(frozen=True)
class Trained:
    """A run of `cosa train`. `origin` and `teacher` name other rows."""

    recipe: str
    settings: tuple[str, ...] = ()
    origin: str | None = None
    teacher: str | None = None
    splits: tuple[str, ...] = SPLITS


@dataclass(frozen=True)
class Ensemble:
    members: tuple[str, ...]
    splits: tuple[str, ...] = SPLITS


@dataclass(frozen=True)
class Outside:
    """Another project's model, whose result files are made elsewhere."""

    splits: tuple[str, ...] = SPLITS


Row = Trained | Ensemble | Outside

BASE = ("base", "base-seed-1", "base-seed-2")
COSA = ("cosa", "cosa-seed-1", "cosa-seed-2")
SEEDS = (BASE, COSA)

_SECOND_STAGE = ("epochs=0", "self_critical.epochs=3")
_PLAIN = (
    *("updown", "base-sdm", "base-ham", "base-ham-refine", "updown-cosa", "sat-hard", "sat-kv"),
    *("anet", "anet-no-residual", "anet-no-residual-shortcut"),
)
_SWEPT = ("k-6", "k-3", "k-12", "threshold-0.01", "threshold-1")
_SWEPT_WITH_TEACHER = ("gamma-1", "gamma-0.1", "gamma-10")

# A row comes soon after those whose models it needs, since only predictions are kept for good.
ROWS: dict[str, Row] = {
    "cosa": Trained("cosa"),
    "cosa-self-critical": Trained("cosa", _SECOND_STAGE, origin="cosa"),
    "ensemble-of-stages": Ensemble(("cosa", "cosa-self-critical")),
    **{COSA[seed]: Trained("cosa", (f"seed={seed}",)) for seed in (1, 2)},
    "ensemble-of-seeds": Ensemble(COSA),
    **{name: Trained("base", (f"seed={seed}",)) for seed, name in enumerate(BASE)},
    **{name: Trained(name) for name in _PLAIN},
    "outside-updown": Outside(),
    "sat": Trained("sat"),
    "sat-kvsa": Trained("sat-kvsa", teacher="sat"),
    "cosa-full": Trained("cosa-full", teacher="sat"),
    **{
        f"sweep-{name}": Trained(f"sweep/{name}", teacher="sat", splits=("dev",))
        for name in _SWEPT_WITH_TEACHER
    },
    **{f"sweep-{name}": Trained(f"sweep/{name}", splits=("dev",)) for name in _SWEPT},
}

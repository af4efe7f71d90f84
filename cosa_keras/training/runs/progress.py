"""How far a run has come."""

from dataclasses import dataclass, field


@dataclass
class Progress:
    """How far a run has come. `history` has the logs of each finished epoch, of both stages."""

    stage: str = "cross_entropy"
    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0  # With a `best_score`, 0 is the model of `--from`.
    best_score: float | None = None
    self_critical_from: int = 0  # In that stage, the epochs that came before it.
    step: int = 0  # Of the unfinished epoch: its steps so far, and their mean logs.
    so_far: dict[str, float] = field(default_factory=dict)

    @property
    def epoch(self) -> int:
        return len(self.history)

    @property
    def started(self) -> bool:
        """Whether there is any training to lose."""
        return bool(self.epoch or self.step or self.self_critical)

    def steps(self, an_epoch: int) -> int:
        """The steps taken in all."""
        return self.epoch * an_epoch + self.step

    @property
    def self_critical(self) -> bool:
        return self.stage == "self_critical"

    @property
    def epochs_by_stage(self) -> tuple[int, int]:
        first = self.self_critical_from if self.self_critical else self.epoch
        return first, self.epoch - first

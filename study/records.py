"""A row's kept files: its predictions for each split, its losses on dev, and a record."""

import json
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError

from cosa_keras.errors import CosaError
from cosa_keras.files import read_json
from cosa_keras.outputs import Output

WRITER = "python -m study"

Losses = dict[str, tuple[FiniteFloat, int]]  # By a photo's id: its references' nats and tokens.


class Record(BaseModel):
    """`seconds` are those of the training steps; `dev` is the CIDEr-D after each epoch."""

    method: str
    weights: int
    seconds: int = 0
    processor: str = ""
    dev: list[float] = []


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def predictions(self, row: str, split: str) -> Path:
        return self.folder / row / f"{split}.json"

    def has(self, row: str) -> bool:
        """The record is written last, so it marks a finished row."""
        return self._file(row).exists() and self._losses(row).exists()

    def record(self, row: str) -> Record:
        try:
            return Record.model_validate(read_json(self._file(row)))
        except ValidationError as error:
            raise CosaError(f"{self._file(row)} is not a row's record: {error}") from None

    def parts(self, row: str) -> dict[str, float]:
        """What `study.parts` measured, if anything."""
        if not (file := self._parts(row)).exists():
            return {}
        try:
            return TypeAdapter(dict[str, float]).validate_python(read_json(file))
        except ValidationError as error:
            raise CosaError(f"{file} is not a row's parts: {error}") from None

    def keep_parts(self, row: str, parts: dict[str, float]) -> None:
        Output(self._parts(row), WRITER).write_json(parts)

    def losses(self, row: str) -> Losses:
        try:
            return TypeAdapter(Losses).validate_python(read_json(self._losses(row)))
        except ValidationError as error:
            raise CosaError(f"{self._losses(row)} is not a row's losses: {error}") from None

    def keep(self, row: str, record: Record, losses: Losses) -> None:
        rounded = {photo: (round(nats, 2), words) for photo, (nats, words) in losses.items()}
        Output(self._losses(row), WRITER).write_text(json.dumps(rounded) + "\n")
        Output(self._file(row), WRITER).write_json(record.model_dump())

    def _losses(self, row: str) -> Path:
        return self.folder / row / "losses.json"

    def _parts(self, row: str) -> Path:
        return self.folder / row / "parts.json"

    def _file(self, row: str) -> Path:
        return self.folder / row / "record.json"

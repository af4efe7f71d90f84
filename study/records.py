"""A row's kept files: its predictions for each split, and a record of its training."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from cosa_keras.errors import CosaError
from cosa_keras.files import read_json
from cosa_keras.outputs import Output

WRITER = "python -m study"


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
        return self._file(row).exists()

    def record(self, row: str) -> Record:
        try:
            return Record.model_validate(read_json(self._file(row)))
        except ValidationError as error:
            raise CosaError(f"{self._file(row)} is not a row's record: {error}") from None

    def keep(self, row: str, record: Record) -> None:
        Output(self._file(row), WRITER).write_json(record.model_dump())

    def _file(self, row: str) -> Path:
        return self.folder / row / "record.json"

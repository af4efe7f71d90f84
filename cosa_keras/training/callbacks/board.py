"""A run's TensorBoard events, on one axis: the steps taken, through both stages and any resumes."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image
from tensorboard.plugins.hparams import api as hparams

from cosa_keras.features.pipeline import untuned
from cosa_keras.outputs import replacing
from cosa_keras.training.recipes.schema import Recipe, flatten
from cosa_keras.training.runs.folder import EVENTS_SUFFIX
from cosa_keras.training.runs.progress import Progress


@dataclass
class Board:
    writer: tf.summary.SummaryWriter
    progress: Progress
    steps: int  # In an epoch.

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        with self.writer.as_default(step):
            for tag, value in values.items():
                tf.summary.scalar(tag, value)
        self.writer.flush()

    def picture(self, tag: str, picture: Image.Image, step: int) -> None:
        with self.writer.as_default(step):
            tf.summary.image(tag, np.asarray(picture)[None])

    def text(self, tag: str, lines: Iterable[str], step: int) -> None:
        """TensorBoard reads text as Markdown, in which an indented block stays as it is."""
        block = "\n".join("    " + " ".join(line.split()) for line in lines)
        with self.writer.as_default(step):
            tf.summary.text(tag, block.encode(errors="replace"))


@contextmanager
def opened_board(folder: Path, progress: Progress, steps: int, recipe: Recipe) -> Iterator[Board]:
    _rewind(folder, progress.steps(steps))
    writer = tf.summary.create_file_writer(str(folder), filename_suffix=EVENTS_SUFFIX)
    with closing(writer):
        settings = flatten(recipe.model_dump(exclude={"format"}))
        with writer.as_default():
            hparams.hparams({key: _shown(x) for key, x in settings.items()}, str(folder.parent))
        yield Board(writer, progress, steps)


def _shown(value: object) -> object:
    return value if isinstance(value, int | float) else str(value)


def _rewind(folder: Path, step: int) -> None:
    """Drop the recipe, which may have changed, and what a killed run logged after its last save."""

    def holds(record: bytes) -> bool:
        event = tf.compat.v1.Event.FromString(record)
        return event.step <= step and not any("_hparams_" in x.tag for x in event.summary.value)

    for file in folder.glob(f"events.out.tfevents.*{EVENTS_SUFFIX}"):
        if not all(map(holds, _records(file))):
            with replacing(file) as partial, tf.io.TFRecordWriter(str(partial)) as writer:
                for record in filter(holds, _records(file)):
                    writer.write(record)


def _records(file: Path) -> Iterator[bytes]:
    """A kill may have cut the last one short."""
    yield from untuned(tf.data.TFRecordDataset(str(file)).ignore_errors()).as_numpy_iterator()

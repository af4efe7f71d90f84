"""Our encoder, alone and in a captioner."""

from pathlib import Path

import numpy as np

from benchmarks import measuring, workload
from benchmarks.measuring import Figures
from benchmarks.ours import never_ending, new_model
from benchmarks.workload import Size
from cosa_keras import Captioner, Decoding, load_encoder
from cosa_keras.encoders.regions import Regions


def extracting(folder: Path, photos: list[Path], repeats: int) -> tuple[Figures, np.ndarray]:
    """The figures and the features."""
    encoder = load_encoder(folder, grid=14)

    def work() -> np.ndarray:
        return np.array(
            [x.features for x in encoder.regions_of(photos) if isinstance(x, Regions)], "float32"
        )

    return measuring.repeated(work, repeats), work()


def captioning(size: Size, folder: Path, photo: Path, repeats: int) -> Figures:
    """From a JPEG file to its sentence, with beam 2."""
    encoder = load_encoder(folder, size.grid)
    model = never_ending(new_model(size, encoder=encoder.identity))
    model.decoding = Decoding(2, workload.SEARCH_STEPS)
    captioner = Captioner(model, encoder)
    return measuring.repeated(lambda: captioner.caption(photo), repeats)

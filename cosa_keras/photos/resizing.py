"""A photo file to an encoder's square, with no TensorFlow and little memory."""

from pathlib import Path

import numpy as np
from PIL import Image

from cosa_keras.photos.reading import one_if_large, opened, read_bytes

_LEAST_SIDE = 448


def read_square(path: Path, size: int) -> np.ndarray:
    """Float32 [size, size, 3]: `Encoder.resize`, but that a large photo is first reduced.

    A JPEG is decoded at a half, a quarter or an eighth, while twice the square is left.
    """
    least = max(2 * size, _LEAST_SIDE)
    with opened(read_bytes(path), path) as photo:
        photo.image.draft(None, (least, least))
        with one_if_large(photo):
            picture = photo.picture()
            width, height = picture.size
            across, down = (max(1, side // (2 * least)) for side in picture.size)
            bands = picture.reduce((across, down)).split()
            photo.image.close()
    # In floats, since Pillow would round and clip between its two passes.
    box, way = (0, 0, width / across, height / down), Image.Resampling.BICUBIC
    resized = [band.convert("F").resize((size, size), way, box) for band in bands]
    return np.asarray(np.array(resized).transpose(1, 2, 0).round().clip(0, 255))

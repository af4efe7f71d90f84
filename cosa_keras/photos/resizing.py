"""A photo file to an encoder's square or a preview, with no TensorFlow and little memory."""

import numpy as np
from PIL import Image

from cosa_keras.photos.reading import Source, decoding, opened, read_bytes

_LEAST_SIDE = 448


def read_square(source: Source, size: int) -> np.ndarray:
    """Float32 [size, size, 3]: `Encoder.resize`, but that a large photo is first reduced."""
    least = max(2 * size, _LEAST_SIDE)
    with opened(read_bytes(source), source) as photo, decoding(photo, least):
        picture = photo.picture()
        width, height = picture.size
        across, down = (max(1, side // (2 * least)) for side in picture.size)
        bands = picture.reduce((across, down)).split()
        picture.close()
        photo.image.close()
    # In floats, since Pillow would round and clip between its two passes.
    box, way = (0, 0, width / across, height / down), Image.Resampling.BICUBIC
    resized = [band.convert("F").resize((size, size), way, box) for band in bands]
    return np.asarray(np.array(resized).transpose(1, 2, 0).round().clip(0, 255))


def read_preview(source: Source, side: int) -> Image.Image:
    """The upright picture, with no side longer than `side`."""
    with opened(read_bytes(source), source) as photo, decoding(photo, side):
        picture = photo.picture()
        picture.thumbnail((side, side))
    picture.info = {}  # It is in sRGB and upright now, whatever its notes said.
    return picture

"""Samples of more than 8 bits, signed ones and floats, to 256 levels."""

import numpy as np

# 16-bit samples whose high bytes reach this high, and lie this far apart, use their whole scale.
LEAST_PEAK, LEAST_SPAN = 64, 16
_SCALES = (2**8, 2**10, 2**12, 2**14, 2**16)  # Sensors' depths, which files pad to 16 bits or 32.


def fills_its_scale(high_bytes: np.ndarray) -> bool:
    peak = int(high_bytes.max())
    return peak >= LEAST_PEAK and peak - int(high_bytes.min()) >= LEAST_SPAN


def to_levels(samples: np.ndarray, white_is_zero: bool = False) -> np.ndarray:
    """As uint8, on the smallest usual scale that holds them. What is not a number is black.

    Samples that fit no such scale, or a mere sliver of one, are stretched to their own range.
    """
    is_float = samples.dtype.kind == "f"
    finite = samples[np.isfinite(samples)] if is_float else samples
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    scale = 1 if is_float and high <= 1 else next((x for x in _SCALES if high < x), _SCALES[-1])
    peak, span = high * 256 / scale, (high - low) * 256 / scale
    fits = low >= 0 and LEAST_PEAK <= peak <= 256 and span >= LEAST_SPAN
    if fits or low == high:
        low, high = 0, scale
    levels = np.empty(samples.shape, "uint8")
    for row, values in zip(levels, samples, strict=True):  # By rows, for the sake of memory.
        scaled = np.floor((values.astype("float64") - low) * (256 / (high - low))).clip(0, 255)
        row[:] = np.nan_to_num(255 - scaled if white_is_zero else scaled)
    return levels

"""Reading an explanation's PNG back."""

import numpy as np

from cosa_keras.reports.explanation import TILE_SIDE
from cosa_keras.reports.sheet import GAP, LABEL


def tiles(sheet, size):
    """Of a photo that has this upright size."""
    width, height = (round(x * TILE_SIDE / max(size)) for x in size)
    return [
        sheet.crop((left, top, left + width, top + height))
        for top in range(GAP + LABEL, sheet.height, height + LABEL + GAP)
        for left in range(GAP, sheet.width, TILE_SIDE + GAP)
    ]


def brightest_cell(tile, photo, grid):
    """Where the tile is lightest against the photo's own white, counted row by row."""
    white = np.asarray(photo.resize(tile.size)).min(axis=-1) > 250
    light = np.where(white, np.asarray(tile.convert("L")), np.nan)
    cells = [x for rows in np.array_split(light, grid) for x in np.array_split(rows, grid, axis=1)]
    return int(np.argmax([np.nanmean(cell) for cell in cells]))

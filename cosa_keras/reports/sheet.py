"""An explanation as one picture: the photo again for each word."""

import logging
from pathlib import Path

import matplotlib
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.inference.results import Explanation
from cosa_keras.reports.maps import draw_maps

GAP, LABEL = 6, 22
_TILES_A_ROW = 6
_LETTER_SIZE = 15
_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")

log = logging.getLogger(__name__)


def draw_sheet(explanation: Explanation, side: int, font: PathLike | None = None) -> Image.Image:
    """Tiles of at most `side` pixels under their labels, in reading order: alpha, then any beta."""
    picture, maps = draw_maps(explanation, side)
    letters = _load(font or _FONT)
    tiles = [(w, x) for w, own in zip(explanation.words, maps, strict=True) for x in own]
    width, height = side + GAP, picture.height + LABEL + GAP
    columns, rows = min(len(tiles), _TILES_A_ROW), -(-len(tiles) // _TILES_A_ROW)
    sheet = Image.new("RGB", (GAP + columns * width, GAP + rows * height), "white")
    pen, usual = ImageDraw.Draw(sheet), _load(_FONT)
    for number, (word, (symbol, peak, layer)) in enumerate(tiles):
        row, column = divmod(number, _TILES_A_ROW)
        left, top = GAP + column * width, GAP + row * height
        weight = f"{symbol} {peak:.2f}  "
        pen.text((left, top), weight, "grey", usual)
        pen.text((left + usual.getlength(weight), top), word, "black", letters)
        sheet.paste(Image.alpha_composite(picture.convert("RGBA"), layer), (left, top + LABEL))
    return sheet


def warn_of_missing_letters(explanation: Explanation, font: PathLike | None) -> None:
    known = FT2Font(str(font or _FONT)).get_charmap()
    if any(ord(letter) not in known for letter in "".join(explanation.words)):
        log.warning("The font lacks some of the caption's letters. Name a --font, or write .html.")


def _load(font: PathLike) -> ImageFont.FreeTypeFont:
    try:
        return ImageFont.FreeTypeFont(font, _LETTER_SIZE)
    except OSError as error:
        raise CosaError(f"{font} can't be read as a TrueType or OpenType font ({error}).") from None

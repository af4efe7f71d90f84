"""An explanation as one picture: the photo again for each word."""

import logging
from itertools import chain
from pathlib import Path

import matplotlib
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.inference.results import Explanation
from cosa_keras.reports.maps import draw_maps
from cosa_keras.reports.odds import Odds, odds_of

GAP, LABEL = 6, 40
_TILES_A_ROW = 6
_LETTER_SIZE, _SMALL_SIZE, _LINE = 15, 12, 21
_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")

log = logging.getLogger(__name__)


def draw_sheet(explanation: Explanation, side: int, font: PathLike | None = None) -> Image.Image:
    """Tiles of at most `side` pixels under their labels, in reading order: alpha, then any beta."""
    picture, maps = draw_maps(explanation, side)
    letters, small = _load(font or _FONT), _load(font or _FONT, _SMALL_SIZE)
    tiles = [(w, x) for w, own in zip(odds_of(explanation), maps, strict=True) for x in own]
    width, height = side + GAP, picture.height + LABEL + GAP
    columns, rows = min(len(tiles), _TILES_A_ROW), -(-len(tiles) // _TILES_A_ROW)
    sheet = Image.new("RGB", (GAP + columns * width, GAP + rows * height), "white")
    pen, usual = ImageDraw.Draw(sheet), _load(_FONT)
    for number, (odds, (symbol, peak, layer)) in enumerate(tiles):
        row, column = divmod(number, _TILES_A_ROW)
        left, top = GAP + column * width, GAP + row * height
        weight = f"{symbol} {peak:.2f}  "
        pen.text((left, top), weight, "grey", usual)
        start = left + usual.getlength(weight)
        pen.text((start, top), odds.word, "black" if odds.known else "firebrick", letters)
        if column % len(maps[0]) == 0:  # The line runs over all of the word's tiles.
            line = _odds_line(odds, small, len(maps[0]) * width - 2 * GAP)
            pen.text((left, top + _LINE), line, "dimgrey", small)
        sheet.paste(Image.alpha_composite(picture.convert("RGBA"), layer), (left, top + LABEL))
    return sheet


def warn_of_missing_letters(explanation: Explanation, font: PathLike | None) -> None:
    known = FT2Font(str(font or _FONT)).get_charmap()
    words = chain(explanation.words, *explanation.runners_up)
    if any(ord(letter) not in known for letter in "".join(words)):
        log.warning("The font lacks some of the caption's letters. Name a --font, or write .html.")


def _odds_line(odds: Odds, font: ImageFont.FreeTypeFont, room: int) -> str:
    """The word's probability, and as many runners-up as fit."""
    line = odds.shown
    for number, other in enumerate(odds.runners_up):
        longer = line + (", " if number else "; or ") + " ".join(other)
        if font.getlength(longer) > room:
            break
        line = longer
    return line


def _load(font: PathLike, size: int = _LETTER_SIZE) -> ImageFont.FreeTypeFont:
    try:
        return ImageFont.FreeTypeFont(font, size)
    except OSError as error:
        raise CosaError(f"{font} can't be read as a TrueType or OpenType font ({error}).") from None

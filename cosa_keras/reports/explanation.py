"""Saving an explanation."""

from pathlib import Path

from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.inference.results import Explanation
from cosa_keras.outputs import Output
from cosa_keras.reports.maps import draw_maps
from cosa_keras.reports.odds import odds_of
from cosa_keras.reports.pages import write_page
from cosa_keras.reports.sheet import draw_sheet, warn_of_missing_letters
from cosa_keras.text.small_words import SMALL_WORDS

TILE_SIDE = 224
_PAGE_SIDE = 560


def save_explanation(
    explanation: Explanation, file: PathLike, *, font: PathLike | None = None
) -> None:
    """Draw each word's attention over the photo, with its probability and runners-up.

    Args:
        explanation: From `Captioner.explain`.
        file: A `.png` with a tile for each word, or an `.html` page that needs no other file.
            It must be free, or hold an earlier explanation.
        font: A TrueType file for the PNG's words. DejaVu Sans by default.
    """
    out = destination(Path(file), Path(explanation.image))
    if out.path.suffix.lower() == ".png":
        sheet = draw_sheet(explanation, TILE_SIDE, font)
        warn_of_missing_letters(explanation, font)
        with out.writing() as partial:
            sheet.save(partial, "PNG")
    else:
        picture, maps = draw_maps(explanation, _PAGE_SIDE)
        telling = (n for n, word in enumerate(explanation.words) if word not in SMALL_WORDS)
        write_page(
            out,
            "explanation.html",
            name=Path(explanation.image).name,
            explanation=explanation,
            picture=picture,
            maps=maps,
            odds=odds_of(explanation),
            opening=next(telling, 0),
        )


def destination(path: Path, photo: Path) -> Output:
    """Where the explanation of `photo` goes, if it may."""
    if path.suffix.lower() not in (".png", ".html", ".htm"):
        raise CosaError(f"An explanation is a .png or an .html file. Received: {path}.")
    (out := Output(path, "cosa explain")).check([photo])
    return out

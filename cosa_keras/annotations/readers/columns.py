"""Which columns of a table, or keys of a JSON line, hold the photo, its captions and its split.

A column is taken only if no other could be meant, by its name and by its cells.
"""

import re
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from cosa_keras import limits
from cosa_keras.annotations.dataset import SPLIT_NAMES
from cosa_keras.annotations.readers import headings as named
from cosa_keras.annotations.readers.cells import as_name
from cosa_keras.annotations.readers.profile import Profile
from cosa_keras.annotations.record import FALSE, TRUE, Reading, Taken, clean_name
from cosa_keras.errors import CosaError, first_few
from cosa_keras.photos.files import bare_name

_REQUEST = re.compile(r"(?i)(?:describe|caption|write|generate|please|what|tell) .*|.*\?")


class Columns(NamedTuple):
    """Places in a row. `alias` is the photo's id in result files, and `flags` reject a row."""

    names: Sequence[str]
    image: int
    captions: list[int]
    split: int | None
    alias: int | None
    flags: list[int]


class _Unsettled(Exception):  # noqa: N818
    def __init__(self, part: str, cause: str, shown: Sequence[Profile]) -> None:
        self.part, self.cause, self.shown = part, cause, shown


def find_columns(
    names: Sequence[str],
    rows: Sequence[Sequence[Any]],
    reading: Reading,
    file: object,
    image: int | None = None,
) -> Columns:
    """Choose, and record the choice in `reading`. `image` is its place, if the format has one."""
    if len(names) > limits.TABLE_COLUMNS:
        raise CosaError(f"{file} is over the limit of {limits.TABLE_COLUMNS:,} columns.")
    every = [Profile(place, names, rows) for place in range(len(names))]
    every = [column for column in every if column.name or column.values]
    try:
        texts = [x for name in reading.caption_columns for x in _given(every, name, "caption")]
        rest = [column for column in every if column not in texts]
        if image is not None:
            photo = next(column for column in every if column.place == image)
        elif reading.image_column:
            photo = _one(_given(every, reading.image_column, "image"), "image")
        else:
            photo = _photo(rest, every)
        rest = [column for column in rest if column is not photo]
        split = _split(rest, reading)
        rest = [column for column in rest if column is not split]
        texts = sorted(set(texts) or _captions(rest, photo, every), key=lambda x: x.place)
    except _Unsettled as question:
        raise CosaError(f"{file}: {_as_question(question)}") from None
    rest = [column for column in rest if column not in texts]
    alias = next((column for column in rest if column.named(named.PHOTO_ID)), None)
    left = [column for column in rest if column is not alias]
    labels = [column.label for column in texts]
    more = (split.label if split else None, alias.label if alias else None)
    reading.columns.append(Taken(str(file), photo.label, labels, *more, [x.label for x in left]))
    for column in () if reading.caption_columns else left:
        if column.named(named.LIKE_CAPTION) and column.prose:
            flags = " ".join(f"--caption-column {shlex.quote(x)}" for x in [*labels, column.label])
            message = f"the column {column.label!r} is left out. To read it too, pass {flags}"
            reading.note("unread", str(file), message)
    return Columns(
        names,
        photo.place,
        [column.place for column in texts],
        split.place if split else None,
        alias.place if alias else None,
        [column.place for column in left if column.named(named.FLAG)],
    )


def _as_question(question: _Unsettled) -> str:
    shown = [
        f"{x.label[:40]!r}" + (f" as in {x.values[0][:30]!r}" if x.values else "")
        for x in question.shown
    ]
    more = {"caption": ", which may be repeated", "split": ", or pass --split-column none"}
    return (
        f"{question.cause} the {question.part} ({first_few(shown, 12)}). "
        f"Name the right one with --{question.part}-column{more.get(question.part, '')}."
    )


def _ask(part: str, candidates: Sequence[Profile], every: Sequence[Profile] = ()) -> NoReturn:
    if len(candidates) > 1:
        ordered = sorted(candidates, key=lambda column: column.place)
        raise _Unsettled(part, "several columns could hold", ordered)
    raise _Unsettled(part, "no column was found for", every or candidates)


def _one(candidates: Sequence[Profile], part: str, every: Sequence[Profile] = ()) -> Profile:
    return candidates[0] if len(candidates) == 1 else _ask(part, candidates, every)


def _given(every: Sequence[Profile], name: str, part: str) -> list[Profile]:
    found = (
        [x for x in every if x.name == name.strip()]
        or [x for x in every if str(x.place + 1) == name]
        or [x for x in every if named.plain(x.name) == named.plain(name) != ""]
    )
    if not found:
        raise _Unsettled(part, f"there is no column {name!r} for", every)
    return found


def _photo(columns: Sequence[Profile], every: Sequence[Profile]) -> Profile:
    """File names come before ids: an `id` beside them is the number of a row or a task."""
    filled = [x for x in columns if x.values and not x.truths]
    usual = [x for x in filled if x.named(named.PHOTO)]
    ids = [x for x in filled if x.named(named.PHOTO_ID)]
    files = [x for x in filled if x.photos]
    if usual or ids:
        files = [x for x in files if not x.named(named.SECOND_PHOTO)]
    if local := [x for x in files if not x.addresses]:
        found = local + [x for x in usual if x not in files and x.identifiers]
    elif not (found := [x for x in usual if not x.addresses] + ids or usual):
        found = files + _unnamed_ids([x for x in filled if x not in files], bool(files))
    found = found or [x for x in columns if named.names_photos(x.name) and not x.values][:1]
    found.sort(key=lambda x: (not x.named(named.FILE), not x.named(named.PHOTO)))
    if len(found) > 1 and all(_same_photos(found[0], other) for other in found[1:]):
        return found[0]
    if len(found) == 1 and found[0].named(named.SECOND_PHOTO):
        _ask("image", [], every)
    return _one(found, "image", every)


def _unnamed_ids(columns: Sequence[Profile], beside_addresses: bool) -> list[Profile]:
    """The columns that could name photos without a suffix, where no name says so."""
    vague = [x for x in columns if x.named(named.SOME_ID)]
    others = [
        x
        for x in columns
        if x not in vague and x.identifiers and not x.splits
        if not x.named(named.FACT, named.FLAG, named.LABEL) and not named.names_captions(x.name)
        if x.name or x.place or not any(column.name for column in columns)  # Not pandas's index.
    ]
    if vague or beside_addresses:
        numbered = [x for x in others if x.mostly(lambda value: any(map(str.isdigit, value)))]
        many = max((len(x.values) for x in vague), default=0) / 2
        others = [
            x
            for x in others
            if x in numbered or len(x.values) > max(1, many) or x.named(named.ABOUT_PHOTO)
        ]
    return vague + others


def _same_photos(one: Profile, other: Profile) -> bool:
    """Such as `a.jpg` and `photos/a.jpg`, unless only one of them tells two folders apart."""
    pairs = set(zip(map(as_name, one.cells), map(as_name, other.cells), strict=True))
    stems = ({bare_name(clean_name(name)).rpartition("/")[2] for name in pair} for pair in pairs)
    return len(dict(pairs)) == len(pairs) and all(len(stem) == 1 for stem in stems)


def _split(columns: Sequence[Profile], reading: Reading) -> Profile | None:
    if reading.split_column == "none":
        return None
    if reading.split_column:
        return _one(_given(columns, reading.split_column, "split"), "split")
    found = [x for x in columns if x.named(named.SPLIT) and x.values]
    found = found or list(filter(_holds_splits, columns))
    if found:
        return _one(found, "split")
    for column in columns:
        if column.named(named.IS_SPLIT) and column.mostly(lambda x: x.lower() in TRUE + FALSE):
            raise _Unsettled("split", "a column of yes and no could hold", [column])
    return None


def _holds_splits(column: Profile) -> bool:
    if named.names_captions(column.name) or not column.splits:
        return False
    if column.named(named.LIKE_SPLIT):
        return True
    # A column of labels may have `train` beside `bus`, or alone.
    label = len(column.splits) == 1 and (column.splits == {"train"} or column.named(named.FACT))
    return column.mostly(lambda x: x.lower() in SPLIT_NAMES) and not (label and column.name)


def _captions(
    columns: Sequence[Profile], photo: Profile, every: Sequence[Profile]
) -> list[Profile]:
    """The columns of one kind, such as `caption_1` to `caption_5`."""
    if not any(column.name for column in every):
        worded = [column for column in columns if column.words]
        return [_one(worded, "caption", every)]

    def telling(column: Profile) -> bool:
        """An instruction is the same for every photo."""
        return column.words > 0 and (not column.constant or len(photo.values) == 1)

    usual = [x for x in columns if named.names_captions(x.name)]
    live = [x for x in usual if telling(x)]
    unknown = [x for x in columns if x not in usual and not x.named(named.FACT) and telling(x)]
    prose = [x for x in unknown if x.prose]
    if first := [x for x in live if x.named(named.CAPTION)]:
        rivals = [x for x in live if x.named(named.TEXT)]
    elif first := [x for x in live if not x.named(named.COMMENT)]:
        rivals = live + [
            x
            for x in prose
            if not x.named(named.ASIDE)
            if x.named(named.PERHAPS_TEXT) or x.words >= max(3, first[0].words / 2)
        ]
    elif first := [x for x in usual if not x.named(named.COMMENT)]:  # Empty, or all alike.
        rivals = live + usual + [x for x in prose if not x.named(named.ASIDE)]
    else:
        rivals = live + [x for x in unknown if x.prose or x.named(named.PERHAPS_TEXT)]
        # Flickr30k calls a caption a `comment`.
        first = [x for x in usual if x.stem == "comment" and (x in live or not rivals)]
        first = first or [x for x in rivals if _could_be_captions(x, photo)]
    if not first:
        _ask("caption", rivals, every)
    taken = [x for x in usual if x.stem == first[0].stem] or first[:1]
    # A header cell that was merged over several columns names only the first of them.
    beside = _unnamed_after(taken[-1], columns) if taken[-1].name else []
    if taken[-1].named(named.SEVERAL) and all(column.prose for column in beside):
        taken += beside
    if len(taken) > 1 and any(x.photos and x.stem == photo.stem for x in columns):
        _ask("caption", taken)  # Tables side by side, each with its own photos.
    if others := [x for x in dict.fromkeys(first + rivals + beside) if x not in taken]:
        _ask("caption", taken + others)
    return taken


def _could_be_captions(column: Profile, photo: Profile) -> bool:
    """Under a name that doesn't say so. Not verdicts, requests, stock phrases or people's names."""
    if not column.prose or column.named(named.ASIDE) or column.mostly(_REQUEST.fullmatch):
        return False
    varied = 2 * len(column.values) >= len(photo.values)
    return varied and (
        column.named(named.PERHAPS_TEXT, named.COMMENT) or not column.mostly(str.istitle)
    )


def _unnamed_after(column: Profile, columns: Sequence[Profile]) -> list[Profile]:
    found: list[Profile] = []
    for other in columns:
        if other.place == column.place + len(found) + 1 and not other.name and other.words:
            found.append(other)
    return found

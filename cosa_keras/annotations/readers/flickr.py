"""Token files in Flickr's style, with Flickr8k's split lists if they are beside them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from cosa_keras.annotations.record import NUMBER, Reading, Record, by_photo, clean_name
from cosa_keras.errors import CosaError
from cosa_keras.files import read_text
from cosa_keras.photos.files import is_photo_name

_LINE = re.compile(rf"(?P<name>[^\t]{{1,4096}}?){NUMBER}(?:(?P<mark>[\s,;|])(?P<caption>.*))?")
_CELL = re.compile(r'\.\w{3,4}"?\s*[,;|]|^"|[;|]|,\S')
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_LINES_TO_TELL = 5
_LISTS = {
    "train": "Flickr_8k.trainImages.txt",
    "val": "Flickr_8k.devImages.txt",
    "test": "Flickr_8k.testImages.txt",
}


def is_token_file(lines: Iterable[str]) -> bool:
    """Whether the first line is `name#0`, or an early one `photo.jpg#0`, and is no table's row."""
    early = list(islice(filter(None, map(str.strip, lines)), _LINES_TO_TELL))
    if 2 * sum(len(re.split(r"\t+", line)) > 2 for line in early) > len(early):
        return False
    return any(
        (not number or is_photo_name(match["name"])) and not _CELL.search(match["name"])
        for number, match in enumerate(map(_LINE.fullmatch, early))
        if match
    )


def read_tokens(file: Path, lines: Sequence[str], reading: Reading) -> list[Record]:
    rows = []
    for where, line in _filled(file, lines):
        if match := _LINE.fullmatch(line):
            captions = reading.captions([_unquoted(match["caption"] or "", match["mark"])], where)
            rows.append(Record("", match["name"], captions, None, where))
        else:
            expected = "left out a line that is not `photo.jpg#0`, a tab and a caption"
            reading.note("bad_row", where, f"{expected}: {line[:60]!r}")
    return by_photo(rows)


def _unquoted(caption: str, mark: str) -> str:
    """A spreadsheet that saves the file puts CSV's quotes around some captions."""
    quoted = _QUOTED.fullmatch(caption)
    if quoted and (re.search(r'""[^"]+""', quoted[1]) or (mark in ",;|" and mark in caption)):
        return quoted[1].replace('""', '"')
    return caption


def with_lists(file: Path, records: list[Record], reading: Reading) -> list[Record]:
    """Photos that are on none of the lists are left out, as the benchmark has it."""
    listed: dict[str, Record] = {}
    for split, list_name in _LISTS.items():
        if (path := file.with_name(list_name)).exists():
            for where, line in _filled(path, read_text(path, reading.encoding).split("\n")):
                name = clean_name(line)
                first = listed.setdefault(name, Record(name, name, [], split, where))
                if first.split != split:
                    raise CosaError(f"{where}: {name} is also in {first.where}.")
    known = {record.name: record for record in records}
    if not listed.keys() & known.keys() or any(record.split for record in records):
        return records
    if not file.with_name(_LISTS["train"]).exists():
        raise CosaError(f"{file.parent} has some of Flickr8k's lists, but not {_LISTS['train']}.")
    for record in records:
        if record.name not in listed:
            reading.note("unlisted", record.where, f"'{record.name}' is on none of the split lists")
    return [known.get(name, entry)._replace(split=entry.split) for name, entry in listed.items()]


def _filled(file: Path, lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield f"{file}, line {number}", line.strip()

"""Excel workbooks."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cosa_keras import limits
from cosa_keras.annotations.dataset import SPLIT_NAMES
from cosa_keras.annotations.readers.cells import as_text
from cosa_keras.annotations.readers.grid import ROWS_ABOVE_HEADER, names_a_photo, read_grid
from cosa_keras.annotations.readers.headings import is_header
from cosa_keras.annotations.readers.rows import Row
from cosa_keras.annotations.record import Reading, Record, by_photo, split_at
from cosa_keras.errors import CosaError, first_few

WORKBOOKS = (".xlsx", ".xlsm")
OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
# openpyxl tells of neither while it streams a sheet's values.
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)"')
_UNSAVED = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f>[^<]*+</f>(?:<v ?/>|<v></v>)?</c>')


def read_workbook(file: Path, reading: Reading) -> list[Record]:
    """Its one sheet of captions, or all of them if they are named after splits."""
    sheets = _sheets(file, reading)
    tables = {name: rows for name, rows in sheets.items() if _is_table(rows, reading)} or sheets
    if len(tables) < 2:
        return [
            r
            for name, rows in tables.items()
            for r in read_grid(f"{file}, sheet {name!r}", rows, reading)
        ]
    if not all(name.strip().lower() in SPLIT_NAMES for name in tables):
        raise CosaError(
            f"{file}: several sheets could hold the captions "
            f"({first_few(list(map(repr, tables)), 12)}). Name the right one with --sheet."
        )
    return by_photo(
        record._replace(split=record.split or split_at(name, str(file)))
        for name, rows in tables.items()
        for record in read_grid(f"{file}, sheet {name!r}", rows, reading)
    )


def _is_table(rows: list[Row], reading: Reading) -> bool:
    early = (row.cells for row in rows[:ROWS_ABOVE_HEADER] if sum(map(bool, row.cells)) > 1)
    return any(names_a_photo(cells) or is_header(cells, reading) for cells in early)


def _sheets(file: Path, reading: Reading) -> dict[str, list[Row]]:
    """The rows of the sheet that was named, or of each visible one that has any."""
    import openpyxl

    wanted = reading.sheet
    with file.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        try:
            with zipfile.ZipFile(stream) as archive:
                parts = [x for x in archive.infolist() if not x.filename.startswith("xl/media/")]
            if sum(part.file_size for part in parts) > limits.PACKED_TABLE_BYTES:
                raise too_large(file)
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            sheets = [
                sheet
                for sheet in book.worksheets
                if (sheet.title == wanted if wanted else sheet.sheet_state == "visible")
            ]
            if wanted and not sheets:
                names = first_few(list(map(repr, book.sheetnames)), 12)
                raise CosaError(f"{file} has no sheet {wanted!r}. Give --sheet one of {names}.")
            return {sheet.title: rows for sheet in sheets if (rows := _rows(file, sheet, reading))}
        except (CosaError, MemoryError):
            raise
        except Exception as error:  # Its parsers raise whatever a damaged part leads to.
            raise CosaError(
                f"{file} is damaged, has a password, or is not an Excel workbook "
                f"({str(error)[:80]}). Save it again as .xlsx or CSV, without a password."
            ) from None


def too_large(file: object) -> CosaError:
    return CosaError(
        f"{file} is over the limit of {limits.PACKED_TABLE_BYTES >> 20} MiB or "
        f"{limits.PACKED_TABLE_CELLS:,} cells, once it is unpacked."
    )


def _rows(file: Path, sheet: Any, reading: Reading) -> list[Row]:
    with sheet._get_source() as source:
        xml = source.read()
    if unsaved := _UNSAVED.search(xml):
        message = (
            f"formulas such as {unsaved[1].decode()}'s have no saved value, and are read as empty. "
            "Open the workbook in a spreadsheet program, and save it"
        )
        reading.note("unread", f"{file}, sheet {sheet.title!r}", message)
    rows, cells, size = [], 0, 0
    for number, texts in _texts(sheet, _merges(xml), reading):
        cells, size = cells + len(texts) + 1, size + sum(map(len, texts))
        if cells > limits.PACKED_TABLE_CELLS or size > limits.PACKED_TABLE_BYTES:
            raise too_large(file)
        if len(texts) > limits.TABLE_COLUMNS and "".join(texts[limits.TABLE_COLUMNS :]):
            raise CosaError(f"{file} is over the limit of {limits.TABLE_COLUMNS:,} columns.")
        if "".join(texts).strip():
            where = f"{file}, sheet {sheet.title!r}, row {number}"
            rows.append(Row(where, texts[: limits.TABLE_COLUMNS]))
    return rows


def _merges(xml: bytes) -> dict[int, dict[int, int]]:
    """For the row that merged cells start in, the place and the last row of each."""
    from openpyxl.utils import column_index_from_string

    merges: dict[int, dict[int, int]] = {}
    for column, first, last in (match.groups() for match in _MERGED.finditer(xml)):
        place = column_index_from_string(column.decode()) - 1
        merges.setdefault(int(first), {})[place] = int(last)
    return merges


def _texts(
    sheet: Any, merges: dict[int, dict[int, int]], reading: Reading
) -> Iterator[tuple[int, list[str]]]:
    """A cell that is merged downward counts in each of its rows that holds anything else."""
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs state them wrongly.
    above: dict[int, tuple[int, str]] = {}
    for number, found in enumerate(sheet.iter_rows(), 1):
        texts = [unescape(_shown(cell)) if cell.value is not None else "" for cell in found]
        if above and "".join(texts).strip():
            above = {place: merged for place, merged in above.items() if merged[0] >= number}
            for place, (_, text) in above.items():
                texts += [""] * (place + 1 - len(texts))
                texts[place] = text
        if number in merges and (names_a_photo(texts) or not is_header(texts, reading)):
            above |= {n: (last, texts[n]) for n, last in merges[number].items() if n < len(texts)}
        yield number, texts


def _shown(cell: Any) -> str:
    """A cell as its author sees it: 7 in the format `000` is 007."""
    value = cell.value
    if isinstance(value, str):
        return value
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
    return as_text(value).zfill(digits)

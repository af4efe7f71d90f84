"""COCO result files: a list of `image_id` and `caption`."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from cosa_keras.annotations.dataset import Example
from cosa_keras.annotations.problems import summarised
from cosa_keras.annotations.readers import marks, read_records
from cosa_keras.annotations.readers.cells import as_name
from cosa_keras.annotations.record import Reading, Record, clean_caption, clean_name, required
from cosa_keras.errors import CosaError, first_few
from cosa_keras.files import read_json
from cosa_keras.outputs import Output
from cosa_keras.photos.files import is_photo_name

log = logging.getLogger(__name__)

# What a result file may know an image by. All of its ids are of one kind.
_IDS: tuple[Callable[[Record], Iterable[str | None]], ...] = (
    lambda record: [str(record.id)],
    lambda record: [record.alias],
    lambda record: [record.name],
    lambda record: _ends(record.name),
)


def write_results(out: Output, examples: Iterable[Example], captions: Sequence[str]) -> None:
    pairs = zip(examples, captions, strict=True)
    out.write_json([{"image_id": example.id, "caption": caption} for example, caption in pairs])


def read_results(path: Path) -> dict[str, str]:
    """Captions by image id, as text, so that `7` and `"7"` match."""
    content = read_json(path)
    if not isinstance(content, list):
        raise CosaError(
            f'{path} is not a result file. Expected [{{"image_id": 1, "caption": "..."}}, ...].'
        )
    captions: dict[str, str] = {}
    for number, entry in enumerate(content):
        where = f"{path}, entry {number}"
        image_id = as_name(required(entry, "image_id", (int, str), where))
        if image_id in captions:
            raise CosaError(f"{where}: image {image_id} has a second caption. Keep one for each.")
        captions[image_id] = clean_caption(required(entry, "caption", (str,), where), where)
    if bare := marks.unwrapped(captions.values()):
        log.warning("%s: %s.", path, marks.dropped(sum(x in bare for x in captions.values())))
    return {image_id: bare.get(caption, caption) for image_id, caption in captions.items()}


def check_alike(files: Sequence[Path], ids: Sequence[Iterable[str]]) -> None:
    """Systems that are to be compared, and the images of each."""
    for file, own in zip(files, ids, strict=True):
        if odd := sorted(set(own) ^ set(ids[0])):
            raise CosaError(
                f"{files[0]} and {file} must caption the same images. "
                f"Only one of them has these ids: {first_few(odd)}."
            )


def read_references(data: Path, image_ids: Iterable[str], **options: Any) -> list[Record]:
    """These images' records, from any annotation file, each under the id that was asked for.

    Images whose captions the file itself rejects are left out. The `options` are `Reading`'s.
    """
    reading, ids = Reading(**options), list(image_ids)
    every = read_records(data, reading)[0]
    for taken in reading.columns:
        if taken.left:
            log.info("%s", taken)
    for line in summarised(problem for problem in reading.problems if problem.kind != "unlisted"):
        log.warning("%s", line)
    every, missing = _with_spellings(every, set(ids)), []
    for id_of in _IDS:
        known = defaultdict(list)
        for record in every:
            for image_id in id_of(record):
                known[image_id].append(record)
        found = [_joined(x, known.get(x) or known.get(clean_name(x), []), data) for x in ids]
        missing.append([r.id for r in found if not r.captions and not r.flagged])
        if not missing[-1]:
            break
    else:
        advice = " If another column holds them, name it with --image-column."
        raise CosaError(
            f"{data} has no references for these image ids: {first_few(min(missing, key=len))}."
            + advice * any(taken.left for taken in reading.columns)
        )
    records = [record for record in found if record.captions]
    if len(records) < len(found):
        log.warning(
            "%d images have only flagged references, and are not scored.", len(found) - len(records)
        )
    return records


def _ends(name: str) -> list[str]:
    """A path from each of its folders down: `2024/a.jpg` and `a.jpg`, of `images/2024/a.jpg`."""
    return [name.split("/", depth)[-1] for depth in range(1, name.count("/") + 1)]


def _joined(image_id: str, records: Sequence[Record], data: Path) -> Record:
    """One photo's rows may be in several splits."""
    if not records:
        return Record(image_id, image_id, [])
    first = records[0]
    if len(records) == 1 and str(first.id) == image_id:
        return first
    if len(names := sorted({record.name for record in records})) > 1:
        raise CosaError(f"{data}: several photos have the id {image_id} ({first_few(names)}).")
    captions = [caption for record in records for caption in record.captions]
    return first._replace(id=first.id if str(first.id) == image_id else image_id, captions=captions)


def _with_spellings(records: list[Record], ids: set[str]) -> list[Record]:
    """`img_1.jpg` and `IMG_1` are `IMG_1.JPG`, if the results know only that one of them."""
    if len(records) == len(ids) or any(record.id != record.name for record in records):
        return records
    stems = defaultdict(list)
    for record in records:
        name = record.name.casefold()
        stems[name.rpartition(".")[0] if is_photo_name(name) else name, record.split].append(record)
    joined = []
    for alike in stems.values():
        asked = [record for record in alike if record.name in ids] if len(alike) > 1 else []
        if len(asked) == 1 and len({x.name.casefold() for x in alike if is_photo_name(x.name)}) < 2:
            alike = [asked[0]._replace(captions=[text for x in alike for text in x.captions])]
        joined += alike
    return joined

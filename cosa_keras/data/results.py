"""COCO result files: a list of `image_id` and `caption`."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from cosa_keras.data.dataset import Example
from cosa_keras.data.problems import summarised
from cosa_keras.data.readers import read_records
from cosa_keras.data.readers.record import Reading, Record, clean_caption, required
from cosa_keras.errors import CosaError, first_few
from cosa_keras.files import read_json
from cosa_keras.outputs import Output

log = logging.getLogger(__name__)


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
        image_id = str(required(entry, "image_id", (int, str), where))
        if image_id in captions:
            raise CosaError(f"{where}: image {image_id} has a second caption. Keep one for each.")
        captions[image_id] = clean_caption(required(entry, "caption", (str,), where), where)
    return captions


def read_references(data: Path, image_ids: Iterable[str], **options: Any) -> list[Record]:
    """These images' records, from any annotation file. The `options` are those of `Reading`."""
    reading = Reading(**options)
    known = {str(record.id): record for record in read_records(data, reading)[0]}
    for line in summarised(problem for problem in reading.problems if problem.kind != "unlisted"):
        log.warning("%s", line)
    records = [known.get(image_id) or Record(image_id, image_id, []) for image_id in image_ids]
    if unknown := [record.id for record in records if not record.captions]:
        raise CosaError(f"{data} has no references for these image ids: {first_few(unknown)}.")
    return records

"""COCO caption JSON."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pycocotools.coco import COCO

from cosa_keras.data.readers.record import Reading, Record, required
from cosa_keras.errors import CosaError


def read_coco(file: Path, content: dict[str, Any], reading: Reading) -> Iterator[Record]:
    coco = COCO()
    coco.dataset = _checked(file, content, reading)
    with contextlib.redirect_stdout(io.StringIO()):
        coco.createIndex()
    for number, (key, image) in enumerate(coco.imgs.items()):
        captions = [annotation["caption"] for annotation in coco.imgToAnns[key]]
        yield Record(
            image["given_id"], image["file_name"], captions, None, f"{file}, images[{number}]"
        )


def _checked(file: Path, content: dict[str, Any], reading: Reading) -> Any:
    """The parts that captioning needs, with ids as text so that `7` and `"7"` match."""
    images: dict[str, dict[str, Any]] = {}
    for number, image in enumerate(content["images"]):
        where = f"{file}, images[{number}]"
        given = required(image, "id", (int, str), where)
        if str(given) in images:
            raise CosaError(f"{where}: the id {given!r} is used twice.")
        # References for scoring need no photos, and often name none.
        name = required({"file_name": str(given), **image}, "file_name", (str,), where)
        images[str(given)] = {"id": str(given), "given_id": given, "file_name": name}
    annotations = []
    listed = required({"annotations": [], **content}, "annotations", (list,), str(file))
    for number, annotation in enumerate(listed):
        where = f"{file}, annotations[{number}]"
        image_id = str(required(annotation, "image_id", (int, str), where))
        if image_id not in images:
            raise CosaError(f"{where}: no entry of `images` has the id {image_id}.")
        for caption in reading.captions([required(annotation, "caption", (str,), where)], where):
            annotations.append({"id": number, "image_id": image_id, "caption": caption})
    return {"images": list(images.values()), "annotations": annotations}

"""COCO caption JSON."""

from pathlib import Path
from typing import Any

from cosa_keras.annotations.record import TRUE, Reading, Record, required
from cosa_keras.errors import CosaError

_FLAGS = ("is_precanned", "is_rejected")  # As VizWiz has them.


def read_coco(file: Path, content: dict[str, Any], reading: Reading) -> list[Record]:
    path = str(file)
    images: dict[str, Record] = {}  # By id as text, so that `7` and `"7"` match.
    for number, image in enumerate(content["images"]):
        where = f"{path}, images[{number}]"
        given = required(image, "id", (int, str), where)
        if str(given) in images:
            raise CosaError(f"{where}: the id {given!r} is used twice.")
        # References for scoring need no photos, and often name none.
        name = required({"file_name": str(given), **image}, "file_name", (str,), where)
        images[str(given)] = Record(given, name, [], None, where)
    listed = required({"annotations": [], **content}, "annotations", (list,), path)
    for number, annotation in enumerate(listed):
        where = f"{path}, annotations[{number}]"
        key = str(required(annotation, "image_id", (int, str), where))
        if key not in images:
            raise CosaError(f"{where}: no entry of `images` has the id {key}.")
        if flags := [x for x in _FLAGS if x in annotation and str(annotation[x]).lower() in TRUE]:
            reading.flagged(flags[0], where)
            images[key] = images[key]._replace(flagged=True)
        else:
            caption = required(annotation, "caption", (str,), where)
            images[key].captions.extend(reading.captions([caption], where))
    return list(images.values())

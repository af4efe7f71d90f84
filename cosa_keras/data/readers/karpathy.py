"""The JSON of the Karpathy splits, such as `dataset_coco.json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cosa_keras.data.dataset import split_named
from cosa_keras.data.readers.record import Record, field
from cosa_keras.errors import CosaError


def read_karpathy(file: Path, content: dict[str, Any]) -> Iterator[Record]:
    for number, image in enumerate(content["images"]):
        where = f"{file}, images[{number}]"
        name = field(image, "filename", (str,), where)
        if image.get("filepath"):
            name = f"{field(image, 'filepath', (str,), where)}/{name}"
        id_key = next((key for key in ("cocoid", "imgid") if key in image), None)
        sentences = field(image, "sentences", (list,), where)
        yield Record(
            field(image, id_key, (int, str), where) if id_key else name,
            name,
            [_text(sentence, f"{where}.sentences[{n}]") for n, sentence in enumerate(sentences)],
            _split(image, where),
        )


def _text(sentence: Any, where: str) -> str:
    if isinstance(sentence, str):
        return sentence
    if isinstance(sentence, dict) and "raw" not in sentence and "tokens" in sentence:
        return " ".join(map(str, field(sentence, "tokens", (list,), where)))
    return str(field(sentence, "raw", (str,), where))


def _split(image: dict[str, Any], where: str) -> str | None:
    if "split" not in image:
        return None
    name = field(image, "split", (str,), where)
    try:
        return split_named(name)
    except CosaError as error:
        raise CosaError(f"{where}: {error}") from None

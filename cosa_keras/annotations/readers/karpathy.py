"""The JSON of the Karpathy splits, such as `dataset_coco.json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cosa_keras.annotations.record import Reading, Record, required, split_at


def read_karpathy(file: Path, content: dict[str, Any], reading: Reading) -> Iterator[Record]:
    for number, image in enumerate(content["images"]):
        where = f"{file}, images[{number}]"
        name = required(image, "filename", (str,), where)
        if image.get("filepath"):
            name = f"{required(image, 'filepath', (str,), where)}/{name}"
        id_key = next((key for key in ("cocoid", "imgid") if key in image), None)
        sentences = enumerate(required(image, "sentences", (list,), where))
        yield Record(
            required(image, id_key, (int, str), where) if id_key else name,
            name,
            reading.captions([_text(x, f"{where}.sentences[{n}]") for n, x in sentences], where),
            split_at(required(image, "split", (str,), where), where) if "split" in image else None,
            where,
        )


def _text(sentence: Any, where: str) -> str:
    if isinstance(sentence, str):
        return sentence
    if isinstance(sentence, dict) and "raw" not in sentence and "tokens" in sentence:
        return " ".join(map(str, required(sentence, "tokens", (list,), where)))
    return str(required(sentence, "raw", (str,), where))

"""What an export's signatures compute, from a `Captioner` and in shared batches."""

import asyncio
import base64
from collections.abc import Awaitable, Iterable
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from cosa_keras.encoders.regions import Regions
from cosa_keras.inference.results import Caption
from cosa_keras.inference.stages import Answer, Query, Stages
from cosa_keras.photos.reading import InMemory, PhotoError, Source, encode_photo
from cosa_keras.photos.resizing import read_preview
from cosa_keras.serving.server.batching import Batcher
from cosa_keras.serving.server.protocol import DEFAULT_SIGNATURE, Row, Signature, Tensor
from cosa_keras.serving.server.refusals import invalid

Result = TypeVar("Result")

_FLOAT, _BOOL, _STRING = "DT_FLOAT", "DT_BOOL", "DT_STRING"
_OF_CAPTION = {"caption": Tensor(_STRING), "log_prob": Tensor(_FLOAT), "finished": Tensor(_BOOL)}
_NOTHING = Answer(Caption("", log_prob=0.0), [], {})  # A bad photo's row is empty or zero.
_NAME = "The photo"
_PREVIEW_SIDE = 800


class Servable:
    """Making one runs each stage once, so that the first request is as quick as any."""

    def __init__(self, stages: Stages) -> None:
        self._identity, self._length = stages.identity, stages.max_length
        self.width = stages.identity.width
        if not self._identity.is_imported:
            sample = encode_photo(Image.radial_gradient("L"), "PNG")
            list(stages.encode([InMemory(_NAME, sample)]))
        regions = np.ones((self._identity.grid**2 or 4, self.width), "float16")
        self._maps = list(stages.search([Query(regions, wants_maps=True)])[0].maps)
        self.signatures = self._signatures()
        self._encode = Batcher(stages.encode, stages.encoding_batch, stages.encoding_threads)
        self._search = Batcher(stages.search, stages.search_batch, after=self._encode)
        self._preview = Batcher(_previews, 1, stages.encoding_threads)

    async def of_photos(self, files: list[bytes], wants_maps: bool) -> list[Row]:
        found = await _all(self._of_photo(InMemory(_NAME, file), wants_maps) for file in files)
        each = [np.zeros((0, 4)) if isinstance(x, PhotoError) else x.boxes for x, _ in found]
        most, rows = max(self._identity.grid**2, *map(len, each)), []
        for (regions, answer), boxes in zip(found, each, strict=True):
            mask = np.arange(most) < len(boxes)
            row = self._row(answer, mask, wants_maps) | {"ok": isinstance(regions, Regions)}
            if wants_maps:
                row["boxes"] = np.pad(boxes, ((0, most - len(boxes)), (0, 0))).tolist()
                row["mask"] = mask.tolist()
            rows.append(row)
        return rows

    async def of_features(
        self, rows: list[tuple[np.ndarray, np.ndarray]], wants_maps: bool
    ) -> list[Row]:
        """Each row is the real regions' features, and the mask that says where they were."""
        answers = await _all(self._search(Query(features, wants_maps)) for features, _ in rows)
        return [self._row(x, mask, wants_maps) for x, (_, mask) in zip(answers, rows, strict=True)]

    async def for_page(self, file: bytes) -> dict[str, Any]:
        """With the picture as the model saw it, since browsers can't show every format."""
        if self._identity.is_imported:
            raise invalid("This model was trained on imported features, and can't caption photos.")
        regions, answer = await self._of_photo(source := InMemory(_NAME, file), wants_maps=True)
        if isinstance(regions, PhotoError):
            return {"error": f"No caption{str(regions).removeprefix(_NAME)}."}
        return {
            "caption": answer.best.caption,
            "words": answer.words,
            "attention": answer.maps["attention"].tolist(),
            "boxes": regions.boxes.tolist(),
            "grid": self._identity.grid,
            "picture": await self._preview(source),
        }

    def close(self) -> None:
        for batcher in (self._encode, self._search, self._preview):
            batcher.close()

    async def _of_photo(
        self, source: Source, wants_maps: bool
    ) -> tuple[Regions | PhotoError, Answer]:
        regions = await self._encode(source)
        if isinstance(regions, PhotoError):
            return regions, _NOTHING
        return regions, await self._search(Query(regions.features, wants_maps))

    def _row(self, answer: Answer, mask: np.ndarray, wants_maps: bool) -> Row:
        row = {name: getattr(answer.best, name) for name in _OF_CAPTION}
        if wants_maps:
            row["words"] = answer.words + [""] * (self._length - len(answer.words))
            for name in self._maps:
                whole = np.zeros((self._length, len(mask)))
                whole[: len(answer.words), mask] = answer.maps.get(name, 0)
                row[name] = whole.tolist()
        return row

    def _signatures(self) -> dict[str, Signature]:
        mask, ok = {"mask": Tensor(_BOOL, (-1,))}, {"ok": Tensor(_BOOL)}
        features = {"features": Tensor(_FLOAT, (-1, self.width)), **mask}
        attended = _OF_CAPTION | {"words": Tensor(_STRING, (self._length,))}
        attended |= dict.fromkeys(self._maps, Tensor(_FLOAT, (self._length, -1)))
        of_features = {
            "features": Signature(features, _OF_CAPTION),
            "features_attention": Signature(features, attended),
        }
        if self._identity.is_imported:
            return of_features
        files, boxes = {"image_bytes": Tensor(_STRING)}, {"boxes": Tensor(_FLOAT, (-1, 4))}
        return {
            DEFAULT_SIGNATURE: Signature(files, _OF_CAPTION | ok),
            "attention": Signature(files, attended | boxes | mask | ok),
            **of_features,
        }


async def _all(rows: Iterable[Awaitable[Result]]) -> list[Result]:
    """If one fails, the others leave their queues."""
    tasks = [asyncio.ensure_future(row) for row in rows]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def _previews(sources: list[Source]) -> list[str]:
    files = (encode_photo(read_preview(x, _PREVIEW_SIDE), "JPEG", quality=85) for x in sources)
    return [f"data:image/jpeg;base64,{base64.b64encode(file).decode()}" for file in files]

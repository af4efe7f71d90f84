"""A `Captioner`'s encoder and its search apart, for a server to schedule."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cosa_keras import limits
from cosa_keras.encoders.encoder import BATCH_SIZE
from cosa_keras.encoders.light import LightEncoder
from cosa_keras.encoders.regions import Regions, padded
from cosa_keras.inference.captioner import Captioner
from cosa_keras.inference.methods import Searching
from cosa_keras.inference.results import Caption
from cosa_keras.photos.reading import PhotoError, Source
from cosa_keras.text.vocabulary import FIRST_WORD
from cosa_keras.threads import cores

MAPS = ("attention", "refined")


class Query(NamedTuple):
    """One photo's `features` [regions, width]."""

    features: np.ndarray
    wants_maps: bool


class Answer(NamedTuple):
    """`maps` has those of `MAPS` that the model gives, [words, regions] each, if asked for."""

    best: Caption
    words: list[str]
    maps: dict[str, np.ndarray]


class Stages:
    """Making one prepares and starts the runtimes.

    `encoding_threads` may call `encode`, each with up to `encoding_batch` photos, while one other
    calls `search` with up to `search_batch`.
    """

    def __init__(self, captioner: Captioner) -> None:
        self._captioner, self._method = captioner, Searching(captioner.decoding)
        self.identity, self.max_length = captioner._identity, captioner.decoding.max_length
        self._encoder, self._runtime = captioner._engine.encoder, captioner._engine.runtime
        self.search_batch = max(1, self._runtime.rows // self._method.rows)
        # LiteRT takes a photo a core. TensorFlow takes a batch, while a second is being decoded.
        is_light = isinstance(self._encoder, LightEncoder)
        self.encoding_batch, self.encoding_threads = (1, cores()) if is_light else (BATCH_SIZE, 2)

    def encode(self, sources: Sequence[Source]) -> Iterable[Regions | PhotoError]:
        if isinstance(self._encoder, LightEncoder):
            return map(self._encoder.regions_of_one, sources)
        return self._encoder.regions_of(sources)

    def search(self, queries: Sequence[Query]) -> list[Answer]:
        rows, names = [query.features for query in queries], ["the photo"] * len(queries)
        features, mask = padded(rows, max(self.identity.grid**2 or limits.REGIONS, *map(len, rows)))
        found = self._method(self._runtime, names, features, mask)
        ids, spell = found["words"], self._captioner._vocabulary.decode
        answers = [
            Answer(best, [spell([n]) for n in own if n >= FIRST_WORD], {})
            for (best,), own in zip(self._captioner._captions(names, found), ids, strict=True)
        ]
        if watched := [row for row, query in enumerate(queries) if query.wants_maps]:
            seen = self._runtime.observe(features[watched], mask[watched], ids[watched])
            for at, row in enumerate(watched):
                own = at, slice(len(answers[row].words)), slice(len(rows[row]))
                answers[row].maps.update({name: seen[name][own] for name in MAPS if name in seen})
        return answers

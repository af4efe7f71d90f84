"""One of our encoders in int8, on LiteRT."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from cosa_keras.backend import start_tensorflow
from cosa_keras.encoders.encoder import Encoder, KnownEncoder
from cosa_keras.encoders.pretrained import PretrainedEncoder
from cosa_keras.encoders.regions import Regions, checked_regions
from cosa_keras.hardware import gpu_at_hand
from cosa_keras.litert.cache import Preparation
from cosa_keras.litert.program import Program
from cosa_keras.photos.reading import PhotoError, Source
from cosa_keras.photos.resizing import read_square
from cosa_keras.threads import cores, in_order

SIGNATURE, IDENTITY = "encode", "identity.json"

_MOST_LANES = 4  # Photos side by side use cores best, but each lane holds the weights again.


class LightEncoder:
    """Gives what `encoder.regions_of` does, but for rounding."""

    def __init__(self, encoder: Encoder, program: Program) -> None:
        self._encoder, self._program = encoder, program

    def regions_of(self, sources: Iterable[Source]) -> Iterator[Regions | PhotoError]:
        return in_order(self.regions_of_one, sources)

    def regions_of_one(self, source: Source) -> Regions | PhotoError:
        """Any number of threads may call it."""
        try:
            pixels = read_square(source, self._encoder.size)
        except PhotoError as error:
            return PhotoError(str(error))  # Its traceback holds the file's bytes.
        outputs = self._program(SIGNATURE, pixels=pixels[None])
        (regions,) = checked_regions(self._encoder.name, **outputs)
        return regions


def preparation_of(encoder: KnownEncoder) -> Preparation:
    def inputs() -> dict[str, bytes]:
        encoder.fetch()  # Here, where its progress and its errors show.
        return {IDENTITY: json.dumps(asdict(encoder.identity)).encode()}

    content, job = [encoder.identity.slug.encode()], f"{__package__}.conversion:prepare"
    return Preparation("encoder", content, ("encoders",), job, inputs)


def side_by_side(preparation: Preparation) -> Program | None:
    """The program, with lanes for all cores."""
    threads = -(-cores() // _MOST_LANES)
    return preparation.opened(threads, cores() // threads)


def on_litert(encoder: KnownEncoder) -> LightEncoder | None:
    program = side_by_side(preparation_of(encoder))
    return None if program is None else LightEncoder(encoder, program)


def fastest(encoder: Encoder, float32: bool) -> Encoder | LightEncoder:
    """On a CPU, a pretrained encoder runs in int8, unless `float32` is asked for."""
    if isinstance(encoder, PretrainedEncoder) and not float32 and not gpu_at_hand():
        light = on_litert(encoder)
        if light is not None:
            return light
    start_tensorflow()
    return encoder

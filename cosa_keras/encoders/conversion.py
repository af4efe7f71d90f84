"""An encoder's graph for LiteRT, checked against TensorFlow on a photo or on texts."""

import json
from pathlib import Path

import numpy as np
import tensorflow as tf
from matplotlib import cbook

from cosa_keras.encoders import text_tower
from cosa_keras.encoders.checkpoint import Checkpoint
from cosa_keras.encoders.encoder import Encoder
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.encoders.light import IDENTITY, SIGNATURE
from cosa_keras.encoders.pretrained import encoder_for
from cosa_keras.litert.converter import UnconvertibleError, converted
from cosa_keras.litert.program import Program
from cosa_keras.photos.resizing import read_square

LEAST_COSINE = 0.98
_TEXT = "Two people ride horses along a beach. A grey horse walks behind a brown one at dusk."


def converted_encoder(encoder: Encoder, int8: bool) -> bytes:
    """From one photo's float32 `pixels` to its `features`, `mask` and `boxes`."""

    def encode(pixels: tf.Tensor) -> dict[str, tf.Tensor]:
        return dict(zip(("features", "mask", "boxes"), encoder.encoded(pixels), strict=True))

    variables = encoder.load_variables()
    photo = tf.TensorSpec((1, encoder.size, encoder.size, 3), tf.float32, "pixels")
    program = converted({SIGNATURE: (encode, [photo])}, variables, int8)
    # A real photo: networks have outliers on those that no drawn pattern would show.
    sample = Path(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    pixels = read_square(sample, encoder.size)[None]
    exact = encode(tf.constant(pixels))["features"].numpy()
    _check(exact, Program(program)(SIGNATURE, pixels=pixels)["features"], int8)
    return program


def prepare(folder: Path) -> bytes:
    identity = EncoderIdentity(**json.loads((folder / IDENTITY).read_bytes()))
    return converted_encoder(encoder_for(identity), int8=True)


def prepare_text(folder: Path) -> bytes:
    """From a few texts' `tokens`, as rows of their table, to their `vectors`."""
    from cosa_keras.encoders.siglip import load_text_tower

    weights, tokenizer = map(Path, json.loads((folder / text_tower.PLACE).read_bytes()))
    network = load_text_tower(Checkpoint(weights))

    def encode(tokens: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"vectors": network(tokens, training=False)}

    texts = [" ".join([_TEXT] * (n + 1)) for n in range(text_tower.TEXTS_AT_ONCE)]
    tokens, name = text_tower.Embedding(weights, tokenizer)(texts), text_tower.SIGNATURE
    signatures = {name: (encode, [tf.TensorSpec(tokens.shape, tf.float32, "tokens")])}
    program = converted(signatures, [x.value for x in network.variables], int8=True)
    exact = encode(tf.constant(tokens))["vectors"].numpy()
    _check(exact, Program(program)(name, tokens=tokens)["vectors"], int8=True)
    return program


def _check(exact: np.ndarray, found: np.ndarray, int8: bool) -> None:
    cosine = np.vdot(exact, found) / (np.linalg.norm(exact) * np.linalg.norm(found) or 1)
    if not cosine >= LEAST_COSINE:
        where = "in int8" if int8 else "on LiteRT"
        raise UnconvertibleError(f"{where} its features stray, to a cosine of {cosine:.3f}")

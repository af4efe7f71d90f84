"""The graphs of an export, in core TensorFlow ops. Every tensor has the batch as its first axis."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from cosa_keras.decoding.options import Decoding
from cosa_keras.encoders.encoder import Encoder
from cosa_keras.encoders.graphs import Encoded
from cosa_keras.models.decoder import Decoder
from cosa_keras.photos.graph_decoding import decode_batch
from cosa_keras.text.scripts import is_unspaced
from cosa_keras.text.vocabulary import FIRST_WORD

Outputs = dict[str, tf.Tensor]
Signatures = dict[str, tf.types.experimental.ConcreteFunction]


def trace_signatures(model: Decoder, encoder: Encoder, decoding: Decoding) -> Signatures:
    """A model of imported features gets only those that take features."""
    regions = (
        tf.TensorSpec((None, None, model.encoder.width), tf.float32, "features"),
        tf.TensorSpec((None, None), tf.bool, "mask"),
    )
    files = tf.TensorSpec((None,), tf.string, "image_bytes")
    spellings = [""] * FIRST_WORD + list(model.vocabulary.words)

    # The search and the encoder are traced and stored once, and each signature calls them.
    @_traced(*regions)
    def search(features: tf.Tensor, mask: tf.Tensor) -> tuple[Outputs, tf.Tensor, tf.Tensor]:
        ids, log_prob, finished, _ = model.search(features, mask, decoding)
        words = tf.gather(spellings, ids)
        tight = tf.gather(list(map(is_unspaced, spellings)), ids)
        spaces = tf.where(tight & tf.pad(tight, ((0, 0), (1, 0)))[:, :-1], "", " ")
        caption = tf.strings.strip(tf.strings.reduce_join(spaces + words, axis=1))
        return {"caption": caption, "log_prob": log_prob, "finished": finished}, words, ids

    @_traced(*regions)
    def captioned(features: tf.Tensor, mask: tf.Tensor) -> Outputs:
        return dict(search(features, mask)[0])

    @_traced(*regions)
    def attended(features: tf.Tensor, mask: tf.Tensor) -> Outputs:
        outputs, words, ids = search(features, mask)
        seen, said = model.observe(features, mask, ids), (ids >= FIRST_WORD)[..., None]
        maps = {k: tf.where(said, seen[k], 0.0) for k in ("attention", "refined") if k in seen}
        return {**outputs, "words": words, **maps}

    signatures = {"features": captioned, "features_attention": attended}
    if model.encoder.is_imported:
        return signatures

    @_traced(files)
    def encode(image_bytes: tf.Tensor) -> tuple[Encoded, tf.Tensor]:
        photos, ok = decode_batch(image_bytes, encoder.resize, encoder.size)
        features, mask, boxes = encoder.regions(photos)
        return (tf.cast(features, tf.float32), mask, boxes), ok

    @_traced(files)
    def photos_captioned(image_bytes: tf.Tensor) -> Outputs:
        (features, mask, _), ok = encode(image_bytes)
        return _where_ok(captioned(features, mask), ok)

    @_traced(files)
    def photos_attended(image_bytes: tf.Tensor) -> Outputs:
        (features, mask, boxes), ok = encode(image_bytes)
        return _where_ok({**attended(features, mask), "boxes": boxes, "mask": mask}, ok)

    return {"serving_default": photos_captioned, "attention": photos_attended, **signatures}


def _traced(*inputs: tf.TensorSpec) -> Callable[[Callable[..., Any]], Any]:
    return lambda function: tf.function(function, autograph=False).get_concrete_function(*inputs)


def _where_ok(outputs: Outputs, ok: tf.Tensor) -> Outputs:
    """A bad photo's rows are empty or zero."""
    return {"ok": ok} | {
        name: tf.where(ok[(..., *[None] * (x.shape.rank - 1))], x, tf.zeros_like(x))
        for name, x in outputs.items()
    }

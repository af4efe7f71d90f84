"""A SavedModel from photo bytes to sentences, in core TensorFlow ops."""

import logging
import tempfile
from pathlib import Path

import tensorflow as tf

from cosa_keras.captioner import Captioner
from cosa_keras.files import PathLike
from cosa_keras.text.scripts import is_unspaced
from cosa_keras.text.vocabulary import FIRST_WORD
from cosa_keras.vision.graph_photos import decode_batch

log = logging.getLogger(__name__)


def export(captioner: Captioner, folder: PathLike) -> Path:
    """Write the next version of a served model, `folder/1`, `folder/2`, ..., and return its path.

    It holds the encoder too, and loads with `tf.saved_model.load` alone.
    """
    # float32 runs everywhere, and a server's hardware is not known here.
    model, encoder = captioner.model.copy("float32"), captioner.encoder
    spellings = [""] * FIRST_WORD + list(model.vocabulary.words)
    unspaced = list(map(is_unspaced, spellings))

    def from_features(features: tf.Tensor, mask: tf.Tensor) -> dict[str, tf.Tensor]:
        found = model.search(features, mask, captioner.decoding)
        tight = tf.gather(unspaced, found.words)
        spaces = tf.where(tight & tf.pad(tight, ((0, 0), (1, 0)))[:, :-1], "", " ")
        text = tf.strings.reduce_join(spaces + tf.gather(spellings, found.words), axis=1)
        return {
            "caption": tf.strings.strip(text),
            "log_prob": found.log_prob,
            "finished": found.finished,
        }

    def from_photos(image_bytes: tf.Tensor) -> dict[str, tf.Tensor]:
        photos, ok = decode_batch(image_bytes, encoder.resize, encoder.size)
        outputs = from_features(*encoder.regions(photos)[:2])
        return {"ok": ok} | {k: tf.where(ok, x, tf.zeros_like(x)) for k, x in outputs.items()}

    # Raw variables only: tracking the Keras objects would store each weight twice.
    module = tf.Module()
    module.weights = [variable.value for variable in model.variables] + encoder.load_variables()
    signatures = {
        "features": tf.function(from_features, autograph=False).get_concrete_function(
            tf.TensorSpec((None, None, model.encoder.width), tf.float32, "features"),
            tf.TensorSpec((None, None), tf.bool, "mask"),
        ),
    }
    if model.encoder.is_imported:
        log.warning(
            "The model was trained on imported features, and can't caption raw photos. "
            "Its export has the `features` signature alone."
        )
    else:
        photos = tf.function(from_photos, autograph=False)
        signatures["serving_default"] = photos.get_concrete_function(
            tf.TensorSpec((None,), tf.string, "image_bytes")
        )
    root = Path(folder)
    root.mkdir(parents=True, exist_ok=True)
    # A server polls for numbered folders, so a version must appear whole.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=root) as partial:
        tf.saved_model.save(module, str(Path(partial, "model")), signatures)
        versions = [int(path.name) for path in root.iterdir() if path.name.isdecimal()]
        return Path(partial, "model").rename(root / str(max(versions, default=0) + 1))

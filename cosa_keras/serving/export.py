"""Writing a version of a served model."""

import logging
from pathlib import Path

import tensorflow as tf

from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.inference.captioner import Captioner
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.ensemble import Ensemble
from cosa_keras.serving.extras import members_of, write_card, write_warm_up
from cosa_keras.serving.folder import FORMATS, check_folder, new_version
from cosa_keras.serving.litert_export import write_litert
from cosa_keras.serving.signatures import trace_signatures

log = logging.getLogger(__name__)


def export(captioner: Captioner, folder: PathLike, format: str = "savedmodel") -> Path:
    """Write the model with its encoder, to run without this library, and return its path.

    A `savedmodel` is the next version of a served model, `folder/1`, `folder/2`, ..., and loads
    with `tf.saved_model.load` alone. `folder` also gets the files that serve it with TF Serving.
    For `litert`, `folder` itself gets two `.tflite` files, a card and an example.
    """
    if format not in FORMATS:
        raise CosaError(f"`format` must be {' or '.join(FORMATS)}. Received: format={format!r}.")
    # float32 runs everywhere, and a server's hardware is not known here.
    model = captioner.model.copy("float32")
    if terms := dict.fromkeys(x for member in members_of(model) for x in member.provenance.terms):
        log.info("The export is under its model's terms: %s", " ".join(terms))
    if format == "savedmodel":
        return _write_version(captioner, model, Path(folder))
    write_litert(captioner, model, Path(folder))
    return Path(folder)


def _write_version(captioner: Captioner, model: CaptionModel | Ensemble, folder: Path) -> Path:
    check_folder(folder)
    encoder = captioner.encoder
    # Raw variables only: tracking the Keras objects would store each weight twice.
    module = tf.Module()
    module.weights = [variable.value for variable in model.variables] + encoder.load_variables()
    signatures = trace_signatures(model, encoder, captioner.decoding)
    if model.encoder.is_imported:
        log.warning(
            "The model was trained on imported features, and can't caption raw photos. "
            "Its export has the `features` and `features_attention` signatures alone."
        )
    with new_version(folder) as version:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, str(version.path), signatures, options)
        (extra := version.path / "assets.extra").mkdir()
        write_card(extra, model, captioner.decoding, signatures)
        write_warm_up(extra, model.encoder.width, signatures)
    return version.path

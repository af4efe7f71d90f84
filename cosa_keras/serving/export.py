"""Writing a version of a served model."""

import logging
from pathlib import Path

import tensorflow as tf

from cosa_keras.files import PathLike
from cosa_keras.inference.captioner import Captioner
from cosa_keras.serving.extras import members_of, write_card, write_warm_up
from cosa_keras.serving.folder import check_folder, new_version
from cosa_keras.serving.signatures import trace_signatures

log = logging.getLogger(__name__)


def export(captioner: Captioner, folder: PathLike) -> Path:
    """Write the next version of a served model, `folder/1`, `folder/2`, ..., and return its path.

    It holds the encoder too, and loads with `tf.saved_model.load` alone. `folder` also gets the
    files that serve it with TF Serving.
    """
    check_folder(Path(folder))
    # float32 runs everywhere, and a server's hardware is not known here.
    model, encoder = captioner.model.copy("float32"), captioner.encoder
    # Raw variables only: tracking the Keras objects would store each weight twice.
    module = tf.Module()
    module.weights = [variable.value for variable in model.variables] + encoder.load_variables()
    signatures = trace_signatures(model, encoder, captioner.decoding)
    if model.encoder.is_imported:
        log.warning(
            "The model was trained on imported features, and can't caption raw photos. "
            "Its export has the `features` and `features_attention` signatures alone."
        )
    if terms := dict.fromkeys(x for member in members_of(model) for x in member.provenance.terms):
        log.info("The export is under its model's terms: %s", " ".join(terms))
    with new_version(Path(folder)) as version:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, str(version.path), signatures, options)
        (extra := version.path / "assets.extra").mkdir()
        write_card(extra, model, captioner.decoding, signatures)
        write_warm_up(extra, model.encoder.width, signatures)
    return version.path

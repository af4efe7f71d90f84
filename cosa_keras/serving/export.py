"""Writing a version of a served model."""

import logging
import tempfile
from pathlib import Path

import tensorflow as tf

from cosa_keras.captioner import Captioner
from cosa_keras.files import PathLike
from cosa_keras.serving.extras import write_card, write_warm_up
from cosa_keras.serving.signatures import trace_signatures

log = logging.getLogger(__name__)


def export(captioner: Captioner, folder: PathLike) -> Path:
    """Write the next version of a served model, `folder/1`, `folder/2`, ..., and return its path.

    It holds the encoder too, and loads with `tf.saved_model.load` alone.
    """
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
    root = Path(folder)
    root.mkdir(parents=True, exist_ok=True)
    # A server polls for numbered folders, so a version must appear whole.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=root) as partial:
        version = Path(partial, "model")
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, str(version), signatures, options)
        (extra := version / "assets.extra").mkdir()
        write_card(extra, model, captioner.decoding, signatures)
        write_warm_up(extra, model.encoder.width, signatures)
        return _publish(version, root)


def _publish(version: Path, root: Path) -> Path:
    while True:
        numbers = [int(path.name) for path in root.iterdir() if path.name.isdecimal()]
        target = root / str(max(numbers, default=0) + 1)
        try:
            return version.rename(target)
        except OSError:
            if not target.exists():  # Otherwise another export has just taken the number.
                raise

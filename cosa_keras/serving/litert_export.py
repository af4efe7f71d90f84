"""A folder that captions on LiteRT, with no TensorFlow installed."""

from contextlib import ExitStack
from pathlib import Path

from cosa_keras.encoders import light
from cosa_keras.encoders.conversion import converted_encoder
from cosa_keras.encoders.pretrained import PretrainedEncoder
from cosa_keras.errors import CosaError
from cosa_keras.inference.captioner import Captioner
from cosa_keras.inference.conversion import converted_model
from cosa_keras.litert.converter import UnconvertibleError
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.ensemble import Ensemble
from cosa_keras.outputs import json_text
from cosa_keras.serving.extras import card_of
from cosa_keras.serving.folder import LITERT_WRITER, litert_outputs, offer
from cosa_keras.text.scripts import is_unspaced
from cosa_keras.text.vocabulary import FIRST_WORD


def write_litert(captioner: Captioner, model: CaptionModel | Ensemble, folder: Path) -> None:
    """`model` is the captioner's, in float32."""
    outputs = litert_outputs(folder)
    if model.encoder.is_imported:
        raise CosaError(
            "The model was trained on imported features, and can't caption raw photos. "
            "Export it as a SavedModel, which takes features."
        )
    try:
        search = converted_model(model, steerable=False)
        encoder, precision = _encoder(captioner)
    except UnconvertibleError as error:
        raise CosaError(f"This model has no LiteRT export: {error}. Export a SavedModel.") from None
    words = model.vocabulary.words
    card = card_of(model, captioner.decoding) | {
        "encoder_precision": precision,
        "photo_side": captioner.encoder.size,
        "spellings": [""] * FIRST_WORD + list(words),
        "unspaced": list(filter(is_unspaced, words)),
    }
    contents = (encoder, search, json_text(card).encode())
    with ExitStack() as together:  # None takes its place before all are written.
        for output, content in zip(outputs, contents, strict=True):
            together.enter_context(output.writing()).write_bytes(content)
    example = Path(__file__).with_name("litert_example.py").read_text()
    offer(folder / "caption.py", LITERT_WRITER, example)


def _encoder(captioner: Captioner) -> tuple[bytes, str]:
    encoder = captioner.encoder
    if isinstance(encoder, PretrainedEncoder) and not captioner.float32:
        program = light.preparation_of(encoder).opened()
        if program is not None:
            return program.content, "int8"
    return converted_encoder(encoder, int8=False), "float32"

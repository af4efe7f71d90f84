"""What an export holds beside its graph: a card, and requests that warm a server up."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from cosa_keras import limits
from cosa_keras.decoding.options import Decoding
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.ensemble import Ensemble
from cosa_keras.outputs import json_text
from cosa_keras.photos.reading import encode_photo
from cosa_keras.serving.signatures import Signatures
from cosa_keras.version import __version__

FORMAT_VERSION = 1


def members_of(model: CaptionModel | Ensemble) -> list[CaptionModel]:
    return model.members if isinstance(model, Ensemble) else [model]


def card_of(model: CaptionModel | Ensemble, decoding: Decoding) -> dict[str, Any]:
    """What either kind of export says of itself."""
    return {
        "format": FORMAT_VERSION,
        "versions": {"cosa-keras": __version__, "tensorflow": tf.__version__},
        "models": [_described(member) for member in members_of(model)],
        "encoder": {key: x for key, x in asdict(model.encoder).items() if key != "folder"},
        "words": len(model.vocabulary.words),
        "decoding": asdict(decoding),
    }


def write_card(
    folder: Path, model: CaptionModel | Ensemble, decoding: Decoding, signatures: Signatures
) -> None:
    card = card_of(model, decoding) | {
        "photos": {
            "formats": ["JPEG", "PNG"],
            "most_pixels": limits.PHOTO_PIXELS,
            "longest_side": limits.PHOTO_SIDE,
            "most_bytes": limits.PHOTO_BYTES,
        },
        "signatures": {
            name: {"inputs": _shapes(_inputs(graph)), "outputs": _shapes(graph.structured_outputs)}
            for name, graph in signatures.items()
        },
    }
    (folder / "card.json").write_text(json_text(card), encoding="utf-8")


def write_warm_up(folder: Path, width: int, signatures: Signatures) -> None:
    """A request for each signature, since a server prepares each graph on its first use."""
    picture = Image.radial_gradient("L").resize((32, 32))
    samples = {
        "image_bytes": [encode_photo(picture, kind) for kind in ("JPEG", "PNG")],
        "features": np.ones((1, 4, width), "float32"),
        "mask": np.ones((1, 4), "bool"),
    }
    with tf.io.TFRecordWriter(str(folder / "tf_serving_warmup_requests")) as file:
        for name, graph in signatures.items():
            inputs = {key: tf.make_tensor_proto(samples[key]) for key in _inputs(graph)}
            request = {"model_spec": {"signature_name": name}, "inputs": inputs}
            file.write(PredictionLog(predict_log={"request": request}).SerializeToString())


def _described(model: CaptionModel) -> dict[str, Any]:
    config = model.cell.get_config()
    return {
        "cell": type(model.cell).__name__,
        "settings": {name: config[name] for name in model.cell.arguments() if name in config},
        "weights": model.count_params(),
        "training_steps": int(model.steps_taken.numpy()),
        **asdict(model.provenance),
    }


def _inputs(graph: tf.types.experimental.ConcreteFunction) -> dict[str, tf.TensorSpec]:
    return {spec.name: spec for spec in graph.structured_input_signature[0]}


def _shapes(tensors: dict[str, Any]) -> dict[str, Any]:
    return {k: {"dtype": x.dtype.name, "shape": x.shape.as_list()} for k, x in tensors.items()}

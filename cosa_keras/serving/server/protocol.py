"""TF Serving's REST messages, for the signatures of an export.

Clients match on its phrases, such as `Servable not found`, so those are kept.
"""

import base64
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cosa_keras import limits
from cosa_keras.serving.server.refusals import RefusalError, invalid, quoted

MODEL, VERSION, DEFAULT_SIGNATURE = "captioner", "1", "serving_default"
STATUS = {
    "model_version_status": [
        {
            "version": VERSION,
            "state": "AVAILABLE",
            "status": {"error_code": "OK", "error_message": ""},
        }
    ]
}

_PATH = re.compile(
    r"/v1/models/(?P<name>[^/:]+)(/versions/(?P<version>\d{1,18})|/labels/(?P<label>[^/:]+))?"
    r"(?P<call>:predict|/metadata)?",
    re.IGNORECASE | re.ASCII,
)
_METHODS = {"": "GET", "/metadata": "GET", ":predict": "POST"}
# Parsed, a value takes many times its text. These allow 32 photos' features of 100 x 2,048.
_MOST_VALUES, _MOST_CONTAINERS = 8_000_000, 100_000

Row = dict[str, Any]


class Tensor(NamedTuple):
    """`shape` is that of one row, with -1 for any size."""

    dtype: str
    shape: tuple[int, ...] = ()


class Signature(NamedTuple):
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]


@dataclass(frozen=True)
class Prediction:
    """A predict request. `rows` has the inputs by name, as JSON gave them, in either form."""

    signature: Signature
    rows: list[Row]
    in_columns: bool

    def reply(self, rows: list[Row]) -> dict[str, Any]:
        if self.in_columns:
            return {"outputs": {name: [x[name] for x in rows] for name in self.signature.outputs}}
        return {"predictions": [{name: x[name] for name in self.signature.outputs} for x in rows]}


def call_of(method: str, path: str) -> str:
    """`:predict`, `/metadata`, or nothing for the status; if the path names our model."""
    found = _PATH.fullmatch(path)
    if not found or _METHODS[call := (found["call"] or "").lower()] != method:
        raise invalid(f"Malformed request: {method} {quoted(path)}")
    name, version = quoted(found["name"]), found["version"] and str(int(found["version"]))
    if found["label"]:
        raise invalid(f"Unrecognized servable version label: {quoted(found['label'])}")
    if name == MODEL and version in (None, VERSION):
        return call
    if call:
        which = f"Specific({name}, {version})" if version else f"Latest({name})"
        raise RefusalError(404, f"Servable not found for request: {which}")
    which = f"version {version}" if version else "any versions"
    raise RefusalError(404, f"Could not find {which} of model {name}")


def metadata(signatures: Mapping[str, Signature]) -> dict[str, Any]:
    def described(tensors: dict[str, Tensor]) -> dict[str, Any]:
        return {
            name: {
                "dtype": dtype,
                "tensor_shape": {
                    "dim": [{"size": str(size), "name": ""} for size in (-1, *shape)],
                    "unknown_rank": False,
                },
                "name": f"{name}:0",
            }
            for name, (dtype, shape) in tensors.items()
        }

    definitions = {
        name: {
            "inputs": described(inputs),
            "outputs": described(outputs),
            "method_name": "tensorflow/serving/predict",
        }
        for name, (inputs, outputs) in signatures.items()
    }
    return {
        "model_spec": {"name": MODEL, "signature_name": "", "version": VERSION},
        "metadata": {"signature_def": {"signature_def": definitions}},
    }


def prediction_of(
    body: bytes | bytearray, signatures: Mapping[str, Signature], most_rows: int
) -> Prediction:
    request = _parsed(body)
    name = request.get("signature_name", "")
    if not isinstance(name, str):
        raise invalid("'signature_name' must be a string.")
    if (name := name or DEFAULT_SIGNATURE) not in signatures:
        raise invalid(
            f'Serving signature name: "{quoted(name)}" not found in signature def. '
            f"This model has {', '.join(signatures)}."
        )
    if "instances" in request and "inputs" in request:
        raise invalid("Give only one of 'inputs' or 'instances'.")
    inputs = list(signatures[name].inputs)
    if "instances" in request:
        rows = [_named(x, inputs) for x in _listed(request["instances"], "instances", most_rows)]
    elif "inputs" in request:
        named = _named(request["inputs"], inputs)
        columns = [_listed(column, key, most_rows) for key, column in named.items()]
        if len({len(column) for column in columns}) > 1:
            raise invalid("Every input must have the same number of rows.")
        rows = [dict(zip(inputs, row, strict=True)) for row in zip(*columns, strict=True)]
    else:
        raise invalid("Missing 'inputs' or 'instances' key")
    return Prediction(signatures[name], rows, in_columns="inputs" in request)


def file_in(row: Row) -> bytes:
    """A plain string is the file's content too, and never its path or address."""
    if isinstance(value := row["image_bytes"], str):
        return value.encode(errors="replace")
    if not _is_base64(value):
        raise invalid('A photo is sent as {"b64": "..."}, with its file in base64.')
    try:
        text = "".join(value["b64"].split())  # As TF Serving, which also needs no padding.
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raise invalid("Unable to base64 decode") from None


def features_in(row: Row, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The real regions' features, in the float16 that a model is trained on, and the mask."""
    features, mask = row["features"], row["mask"]
    if not (_is_list_of(mask, bool) and any(mask) and len(mask) <= limits.REGIONS):
        raise invalid(f"A mask is up to {limits.REGIONS} of true or false, with at least one true.")
    if not (
        _is_list_of(features, list)
        and len(features) == len(mask)
        and all(_is_list_of(region, int, float) and len(region) == width for region in features)
    ):
        raise invalid(f"A row's features are {width} numbers for each entry of its mask.")
    real = [region for region, is_real in zip(features, mask, strict=True) if is_real]
    try:
        with np.errstate(over="ignore"):
            return np.asarray_chkfinite(real, "float16"), np.array(mask)
    except (ValueError, OverflowError):
        raise invalid("Features must be finite, and within the range of float16.") from None


def _parsed(body: bytes | bytearray) -> dict[str, Any]:
    if body.count(b",") > _MOST_VALUES or body.count(b"[") + body.count(b"{") > _MOST_CONTAINERS:
        raise RefusalError(413, "The request has too many values. Send fewer rows at a time.")
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise invalid(f"JSON Parse error: {quoted(error)}") from None
    if not isinstance(request, dict):
        raise invalid("The request must be a JSON object, with 'instances' or 'inputs'.")
    return request


def _named(value: Any, names: list[str]) -> Row:
    """A signature's only input needs no name."""
    if isinstance(value, dict) and value.keys() == set(names):
        return {name: value[name] for name in names}
    if len(names) == 1 and (_is_base64(value) or not isinstance(value, dict)):
        return {names[0]: value}
    or_bare = ', or {"b64": "..."}' * (len(names) == 1)
    raise invalid(f"Expected an object of exactly the inputs {', '.join(names)}{or_bare}.")


def _listed(value: Any, key: str, most: int) -> list[Any]:
    if not (isinstance(value, list) and value):
        raise invalid(f"'{key}' must be a list of one or more rows.")
    if len(value) > most:
        raise invalid(f"Task size {len(value)} is larger than maximum input batch size {most}")
    return value


def _is_base64(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"b64"} and isinstance(value["b64"], str)


def _is_list_of(value: Any, *kinds: type) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= set(kinds)

"""Finding a user's own encoder in the modules that are imported. Nothing here imports one."""

import inspect
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, cast

from cosa_keras.encoders.encoder import Encoder, KnownEncoder
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.errors import CosaError


def encoder_at(address: str) -> Encoder | None:
    """The encoder at `MODULE.attribute`, or None if no such module is imported."""
    module, _, attribute = address.rpartition(".")
    if sys.modules.get(module) is None:
        return None
    found = _names_in(sys.modules[module]).get(attribute)
    if _is_instance(found) or _is_class(found):
        return _made(found)
    raise CosaError(
        f"{address} is neither an Encoder nor a subclass of it that needs no arguments."
    )


def encoder_like(identity: EncoderIdentity) -> Encoder:
    """The encoder with that identity. Classes are tried last, since making one may be slow."""
    remarks = []
    for address, found in (*_all(_is_instance), *_all(_is_class)):
        try:
            encoder = _made(found)
            if isinstance(encoder, KnownEncoder) or encoder.name != identity.name:
                continue
            encoder = encoder.with_default_grid(identity.grid or 1)
            if encoder.identity == identity:
                return encoder
            remarks.append(
                f" {address} is {encoder.identity}: its weights, layers, preprocessing or grid "
                "differ. Random weights do each time, unless they are saved and loaded."
            )
        except Exception as error:  # It may be some other encoder than the one that is wanted.
            remarks.append(f" {address} failed: {error!r}.")
    raise CosaError(
        f"The model needs your own encoder {identity}, and no imported module holds it. "
        f"Pass --import MODULE, or in Python give the encoder itself.{''.join(remarks)}"
    )


def _made(found: Any) -> Encoder:
    return cast(Encoder, found if _is_instance(found) else found())


def _all(wanted: Callable[[Any], bool]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, module in list(sys.modules.items()):
        for attribute, value in _names_in(module).items():
            if wanted(value) and id(value) not in seen:
                seen.add(id(value))
                yield f"{name}.{attribute}", value


# `getattr`, `vars` and `isinstance` would wake lazy modules and proxies, which then import.
def _names_in(module: object) -> dict[str, Any]:
    is_module = issubclass(type(module), ModuleType)
    return dict(object.__getattribute__(module, "__dict__")) if is_module else {}


def _is_instance(value: Any) -> bool:
    return issubclass(type(value), Encoder)


def _is_class(value: Any) -> bool:
    if not issubclass(type(value), type) or not issubclass(value, Encoder):
        return False
    try:
        inspect.signature(value).bind()
    except TypeError:
        return False
    return True

"""Several models that speak as one."""

import math
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from cosa_keras.cells.cell import Tensors
from cosa_keras.decoding.search import Stepper
from cosa_keras.errors import CosaError, first_few
from cosa_keras.files import PathLike
from cosa_keras.layers.numerics import Tensor
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.decoder import Decoder
from cosa_keras.models.loading import load_model


class Ensemble(Decoder):
    """The mean of its members' word distributions. Each keeps its own state.

    Args:
        members: Models or their files, of any cells, with one vocabulary and one encoder. The
            first one's search settings are the ensemble's.
    """

    def __init__(self, members: Sequence[CaptionModel | PathLike]) -> None:
        if not members:
            raise CosaError("An ensemble needs one or more models. Received: none.")
        self.members = [m if isinstance(m, CaptionModel) else load_model(m) for m in members]
        names = [
            f"model {n}" if isinstance(m, CaptionModel) else m for n, m in enumerate(members, 1)
        ]
        first = self.members[0]
        self.vocabulary, self.encoder, self.decoding = (
            first.vocabulary,
            first.encoder,
            first.decoding,
        )
        for name, member in zip(names, self.members, strict=True):
            refusal = f"{name} can't join {names[0]} in an ensemble"
            if member.encoder != first.encoder:
                raise CosaError(f"{refusal}: its encoder is {member.encoder}, not {first.encoder}.")
            if member.vocabulary.words != first.vocabulary.words:
                odd = sorted(set(member.vocabulary.words) ^ set(first.vocabulary.words))
                how = f"only one has {first_few(odd)}" if odd else "the words are in another order"
                raise CosaError(
                    f"{refusal}: their vocabularies differ ({how}). "
                    "Train them on the same captions with the same `min_count`."
                )

    @property
    def variables(self) -> list[keras.Variable]:
        return [variable for member in self.members for variable in member.variables]

    def copy(self, precision: str | None = None) -> "Ensemble":
        return Ensemble([member.copy(precision) for member in self.members])

    def log_probs(self, batch: Tensors) -> Tensor:
        each = ops.stack([member.log_probs(batch) for member in self.members])
        return ops.logsumexp(each - math.log(len(self.members)), axis=0)

    def word_costs(self, features: Tensor, mask: Tensor) -> Tensor:
        return sum(x.word_costs(features, mask) for x in self.members) / len(self.members)

    def stepper(self, features: Tensor, mask: Tensor, copies: int | Tensor = 1) -> Stepper:
        parts = [member.stepper(features, mask, copies) for member in self.members]

        def predict(states: Any, previous: Tensor) -> tuple[Tensor, Any]:
            each = [part.predict(x, previous) for part, x in zip(parts, states, strict=True)]
            log_probs, readouts = zip(*each, strict=True)
            return ops.logsumexp(ops.stack(log_probs), axis=0) - math.log(len(parts)), readouts

        def advance(readouts: Any, parents: Tensor, ids: Tensor) -> tuple[Any, ...]:
            return tuple(p.advance(x, parents, ids) for p, x in zip(parts, readouts, strict=True))

        def observe(readouts: Any, ids: Tensor) -> Tensors:
            """The members' mean, of what they all have."""
            each = [part.observe(x, ids) for part, x in zip(parts, readouts, strict=True)]
            shared = [name for name in each[0] if all(name in seen for seen in each)]
            return {name: sum(seen[name] for seen in each) / len(each) for name in shared}

        return Stepper(tuple(x.state for x in parts), predict, advance, observe, parts[0].free)

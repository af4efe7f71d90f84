"""SigLIP's text tower, which puts a sentence near the pooled vector of a photo of it."""

import json
import string
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import sentencepiece

from cosa_keras.backend import start_tensorflow
from cosa_keras.encoders.backbones import BACKBONES
from cosa_keras.encoders.checkpoint import Checkpoint
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.encoders.light import side_by_side
from cosa_keras.encoders.sources import cached_whole
from cosa_keras.encoders.towers import TEXT_TOWERS
from cosa_keras.encoders.transfer import downloading, page_of
from cosa_keras.errors import CosaError
from cosa_keras.hardware import gpu_at_hand
from cosa_keras.litert.cache import Preparation
from cosa_keras.litert.program import Program
from cosa_keras.threads import in_order

PLACE, SIGNATURE = "place.json", "encode"
TOKENS = 64  # It was trained on no other length, and attends to the padding too.
TEXTS_AT_ONCE = 4

_TABLE = "text_model.embeddings.token_embedding.weight"
_TOKENIZERS = {"siglip-pooled": "spiece.model", "siglip2-pooled": "tokenizer.model"}
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_TEXTS_ON_TENSORFLOW = 64


def require_text_tower(name: str) -> None:
    if name not in TEXT_TOWERS:
        raise CosaError(
            f"--text needs an encoder with a text tower and a pooled vector, and {name} is none. "
            f"Choose --encoder {' or '.join(reversed(TEXT_TOWERS))}."
        )


@dataclass(frozen=True)
class TextTower:
    """The one that goes with a photo `encoder`. Nothing is downloaded until there is a text."""

    encoder: EncoderIdentity
    float32: bool = False

    def __post_init__(self) -> None:
        require_text_tower(self.encoder.name)

    @property
    def identity(self) -> EncoderIdentity:
        name, width = self.encoder.name.replace("-pooled", "-text"), self.encoder.pooled_width
        return EncoderIdentity(name, self.encoder.revision, f"lower-{TOKENS}", 0, width)

    @property
    def is_int8(self) -> bool:
        return self._program is not None

    def vectors_of(self, texts: Iterable[str]) -> Iterator[np.ndarray]:
        """In order. What lies past a text's first 63 tokens is not read."""
        embed = Embedding(*self._files)
        if program := self._program:

            def encode(some: list[str]) -> np.ndarray:
                filled = embed([*some, *[""] * (TEXTS_AT_ONCE - len(some))])
                return program(SIGNATURE, tokens=filled)["vectors"][: len(some)]

            found = in_order(encode, _in_lists(texts, TEXTS_AT_ONCE))
        else:
            found = map(self._exact(), map(embed, _in_lists(texts, _TEXTS_ON_TENSORFLOW)))
        for vectors in found:
            yield from vectors

    def _exact(self) -> Callable[[np.ndarray], np.ndarray]:
        start_tensorflow()
        from cosa_keras.encoders.siglip import load_text_tower

        predict: Callable[[np.ndarray], np.ndarray]
        predict = load_text_tower(Checkpoint(self._files[0])).predict_on_batch
        return predict

    @cached_property
    def _program(self) -> Program | None:
        if self.float32 or gpu_at_hand():
            return None

        def inputs() -> dict[str, bytes]:
            return {PLACE: json.dumps([str(x.absolute()) for x in self._files]).encode()}

        content, job = [self.identity.slug.encode()], f"{__package__}.conversion:prepare_text"
        return side_by_side(Preparation("text-tower", content, ("encoders",), job, inputs))

    @cached_property
    def _files(self) -> tuple[Path, Path]:
        """The folder of its weights, and its tokenizer's file."""
        encoder, tower = self.encoder, TEXT_TOWERS[self.encoder.name]
        name = _TOKENIZERS[encoder.name]
        if encoder.folder and ((folder := Path(encoder.folder)) / name).is_file():
            fits = BACKBONES[encoder.name].source.digest_in(folder) == encoder.revision
            if fits and _TABLE in Checkpoint(folder).shapes:
                return folder, folder / name
        if encoder.revision != tower.whole:
            raise CosaError(
                f"--text needs the text tower of {encoder}, which is not the published one. "
                f"Give --encoder a folder with the weights of both towers, and {name}."
            )
        from huggingface_hub import hf_hub_download

        page = page_of(tower.repository, tower.commit)
        with downloading(page, f"its weights, configs and {name}", "HF_HOME"):
            tokenizer = hf_hub_download(tower.repository, name, revision=tower.commit)
        return cached_whole(tower.repository, tower.commit) or tower.download(), Path(tokenizer)


class Embedding:
    """Texts to their tokens' rows [texts, 64, width]. SigLIP 2's whole table would take 786 MB."""

    def __init__(self, folder: Path, tokenizer: Path) -> None:
        try:
            self._pieces = sentencepiece.SentencePieceProcessor(model_file=str(tokenizer))
        except (OSError, RuntimeError) as error:
            raise CosaError(f"{tokenizer} is damaged. Download it again.") from error
        self._is_first = tokenizer.name == _TOKENIZERS["siglip-pooled"]
        checkpoint = Checkpoint(folder)
        self._row = cache(lambda token: checkpoint.row(_TABLE, token))

    def __call__(self, texts: list[str]) -> np.ndarray:
        return np.array([list(map(self._row, self._tokens(text))) for text in texts], "float32")

    def _tokens(self, text: str) -> list[int]:
        """The first SigLIP learnt without punctuation, and pads with its end token."""
        end, padding = self._pieces.eos_id(), self._pieces.pad_id()
        if self._is_first:
            text, padding = text.translate(_NO_PUNCTUATION), end
        tokens = [*self._pieces.encode(text.lower().strip())[: TOKENS - 1], end]
        return tokens + [padding] * (TOKENS - len(tokens))


def _in_lists(texts: Iterable[str], size: int) -> Iterator[list[str]]:
    rest = iter(texts)
    return iter(lambda: list(islice(rest, size)), [])

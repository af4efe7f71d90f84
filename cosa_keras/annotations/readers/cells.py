"""What one cell holds: text, or a list or object of texts, perhaps written out as a string."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from cosa_keras import limits
from cosa_keras.annotations.readers.headings import names_captions
from cosa_keras.annotations.record import MISSING

_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_ITEMS = rf"\s*+(?:(?:{_STRING}|nan|None|null)\s*+,?\s*+)*+"
_LIST = re.compile(rf"\[{_ITEMS}\]|\((?=.*,){_ITEMS}\)")
_OBJECT = re.compile(rf"\[?\s*\{{\s*{_STRING}\s*:")
_ATTACHMENT = re.compile(r" \(https://\S+\)$")  # What Airtable puts after a file's name.
_LONGEST_OBJECT = 100 * limits.CAPTION_CHARACTERS
# Thai, Lao, Burmese, Khmer, kana and Han, where two letters are about a word.
_WORD = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d_]\S*"
)
_SENTENCE_END = re.compile(r"[.!?\u3002\u0964][\"')\u201d]?$")


def as_text(cell: Any) -> str:
    """A cell that holds one value. pandas writes the id 7 as 7.0, and nothing as NaN."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None or cell != cell else str(cell)


def as_name(cell: Any) -> str:
    """A cell that names a photo or a split. Hugging Face keeps a photo's name under `path`."""
    if isinstance(cell, (dict, list)):
        cell = cell.get("path") if isinstance(cell, dict) else cell[0] if len(cell) == 1 else ""
    text = _ATTACHMENT.sub("", as_text(cell))
    if text.endswith(".0") and text[:-2].isdigit():
        return text[:-2]
    return "" if text in MISSING else text


def texts_in(cell: Any) -> list[str] | None:
    """The captions in a cell, or None if it is something in which they can't be told."""
    if isinstance(cell, str):
        text = cell.strip()
        if not text or text[0] not in "[({":
            return [text] if text else []
        cell = _parsed(text)
    return _texts(cell, depth=3)


def _texts(value: Any, depth: int) -> list[str] | None:
    if isinstance(value, str):
        return [value]
    if isinstance(value, bool) or not depth:
        return None
    if isinstance(value, dict):
        keys = [key for key in value if names_captions(str(key))]
        return _texts(value[keys[0]], depth - 1) if len(keys) == 1 else None
    if not isinstance(value, list):
        return [text] if (text := as_text(value)) else []
    if replies := [x for x in value if isinstance(x, dict) and _is_reply(x)]:
        reply = replies[0].get("value", replies[0].get("content"))
        return _texts(reply, depth - 1) if len(replies) == 1 else None
    texts = []
    for item in value:
        if (found := None if isinstance(item, list) else _texts(item, depth - 1)) is None:
            return None
        texts += found
    return texts


def _is_reply(turn: dict[Any, Any]) -> bool:
    """In a conversation, as LLaVA, ShareGPT and chat templates have them."""
    speaker = turn.get("from", turn.get("role"))
    return speaker in ("gpt", "assistant") and not turn.keys().isdisjoint(("value", "content"))


def _parsed(text: str) -> Any:
    """pandas writes a list into one cell as `['A dog', 'A cat']`, and NumPy without the comma."""
    listed = _LIST.fullmatch(text)
    if listed or (_OBJECT.match(text) and len(text) < _LONGEST_OBJECT):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if listed:
                return [ast.literal_eval(item) for item in re.findall(_STRING, text)]
            return ast.literal_eval(text)
        return text if listed else {}
    return text


def count_words(text: str) -> int:
    return len(_WORD.findall(text[:1000]))


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text.rstrip()[-2:]))


def are_sentences(parts: list[str]) -> bool:
    """Whether each of several texts is a sentence of its own, and not the rest of the last."""
    return all(map(ends_sentence, parts[:-1])) and not any(
        part.lstrip()[:1].islower() and parts[0].lstrip()[:1].isupper() for part in parts[1:]
    )

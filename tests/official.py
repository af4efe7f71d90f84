"""The parts of pycocoevalcap that run on Java."""

import shutil

import pytest
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

needs_java = pytest.mark.skipif(
    not shutil.which("java"), reason="METEOR and the official tokenizer need Java"
)


def official_tokens(captions):
    """Each key's captions as the official tokenizer writes them."""
    entries = {key: [{"caption": text} for text in texts] for key, texts in captions.items()}
    return PTBTokenizer().tokenize(entries)

"""pycocoevalcap with its own tokenizer, which runs on Java."""

import json
import shutil

import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

needs_java = pytest.mark.skipif(
    not shutil.which("java"), reason="METEOR and the official tokenizer need Java"
)


def official_tokens(captions):
    """Each key's captions as the official tokenizer writes them."""
    entries = {key: [{"caption": text} for text in texts] for key, texts in captions.items()}
    return PTBTokenizer().tokenize(entries)


def official_scores(result_file, examples):
    references = official_tokens({example.id: example.captions for example in examples})
    entries = json.loads(result_file.read_text())
    said = official_tokens({entry["image_id"]: [entry["caption"]] for entry in entries})
    return {
        "BLEU-4": 100 * Bleu().compute_score(references, said, verbose=0)[0][3],
        "CIDEr-D": 100 * Cider().compute_score(references, said)[0],
    }

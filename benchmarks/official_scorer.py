"""`python official_scorer.py RESULTS REFERENCES`: the scores, by pycocoevalcap alone."""

import json
import sys
from pathlib import Path
from typing import Any

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

if __name__ == "__main__":
    results, references = (json.loads(Path(name).read_bytes()) for name in sys.argv[1:])
    said = {x["image_id"]: [x] for x in results}
    theirs: dict[Any, list[Any]] = {photo: [] for photo in said}
    for x in references["annotations"]:
        theirs.get(x["image_id"], []).append(x)
    pair = [PTBTokenizer().tokenize(x) for x in (theirs, said)]
    bleu, rouge, cider = (scorer.compute_score(*pair)[0] for scorer in (Bleu(4), Rouge(), Cider()))
    scores = {f"BLEU-{n}": x for n, x in enumerate(bleu, 1)} | {"ROUGE-L": rouge, "CIDEr-D": cider}
    print(json.dumps({name: 100 * x for name, x in scores.items()}))

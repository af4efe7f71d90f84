"""The process that `java.py` starts: NAME TEXTS SCORES."""

import json
import os
import sys
import threading
from pathlib import Path
from typing import IO, Any

import numpy as np


def main(name: str, question: str, answer: str) -> None:
    texts = json.loads(Path(question).read_text())
    references = dict(enumerate(texts["references"]))
    captions = {image: [caption] for image, caption in enumerate(texts["captions"])}
    echo, scorer = None, None
    try:
        scorer = _scorer(name)
        if name == "METEOR":  # Its wrapper never reads Java's stderr, which says what is wrong.
            echo = threading.Thread(target=_echo, args=(scorer.meteor_p.stderr,), daemon=True)
            echo.start()
        overall, each = scorer.compute_score(references, captions)
        if name == "SPICE":
            each = np.nan_to_num([image["All"]["f"] for image in each]).tolist()
            overall = np.mean(each)
        Path(answer).write_text(json.dumps([float(overall), each]))
    except Exception as error:
        if echo:
            echo.join(2)
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
    os._exit(0)  # After a failure, METEOR's destructor waits for a lock that it holds.


def _scorer(name: str) -> Any:
    if name == "METEOR":
        from pycocoevalcap.meteor.meteor import Meteor

        return Meteor()
    from pycocoevalcap.spice.spice import Spice

    return Spice()


def _echo(stream: IO[bytes]) -> None:
    for line in stream:
        os.write(2, line)


if __name__ == "__main__":
    main(*sys.argv[1:])

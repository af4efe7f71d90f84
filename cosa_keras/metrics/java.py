"""METEOR and SPICE, by pycocoevalcap in a process that can be stopped with its Java."""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cosa_keras.errors import CosaError
from cosa_keras.metrics.scores import Scored

_SHOWN_LINES = 8


def require_java(name: str) -> None:
    if not shutil.which("java"):
        raise CosaError(f"{name} needs Java, and there is no `java` on the PATH.")


log = logging.getLogger(__name__)


def with_java_scores(
    scored: Scored, names: Iterable[str], timeout: float
) -> tuple[dict[str, float], list[dict[str, float]]]:
    """Our scores and these, overall and of each image. One that fails is logged and left out."""
    scores, each = scored.overall(), scored.each()
    for name in names:
        try:
            scores[name], values = java_score(name, scored, timeout)
        except CosaError as error:
            log.warning("%s", error)
            continue
        each = [row | {name: value} for row, value in zip(each, values, strict=True)]
    return scores, each


def java_score(name: str, scored: Scored, timeout: float) -> tuple[float, list[float]]:
    """`METEOR` or `SPICE` times 100: of all images, and of each."""
    require_java(name)
    texts = {
        "captions": [" ".join(tokens) for tokens in scored.ours],
        "references": [[" ".join(tokens) for tokens in image] for image in scored.theirs],
    }
    with tempfile.TemporaryDirectory() as folder:
        question, answer, log = (Path(folder, part) for part in ("texts", "scores", "log"))
        question.write_text(json.dumps(texts))
        worker = [sys.executable, "-m", "cosa_keras.metrics.java_worker"]
        finished = _run([*worker, name, str(question), str(answer)], log, timeout)
        if finished and answer.exists():
            overall, each = json.loads(answer.read_text())
            return 100 * overall, [100 * value for value in each]
        said = log.read_text(errors="replace").strip().splitlines()[-_SHOWN_LINES:]
    problem = "failed" if finished else f"did not finish in {timeout:g} s; raise --timeout"
    raise CosaError("\n  ".join([f"{name} {problem}.", *said]))


def _run(command: list[str], log: Path, timeout: float) -> bool:
    """Whether it ended in time. Nothing that it started is left running."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    try:
        process.wait(timeout)
    except subprocess.TimeoutExpired:
        return False
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    return True

"""METEOR 1.5 of resampled images. It is no mean over images, so that takes its raw counts."""

import subprocess
from collections.abc import Sequence
from importlib.resources import files

import numpy as np

from cosa_keras.errors import CosaError
from cosa_keras.metrics.java import require_java
from cosa_keras.metrics.scores import Scored

_SECONDS = 1800
# Denkowski and Lavie (2014), for English. The stages are exact, stem, synonym and paraphrase.
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])
# The columns of Java's counts. Each pair is of the caption and of its best reference.
_LENGTHS, _FUNCTION_WORDS, _STAGES, _CHUNKS, _MATCHED = (
    slice(0, 2),
    slice(2, 4),
    slice(4, 20),
    20,
    slice(21, 23),
)


def meteor_counts(systems: Sequence[Scored]) -> list[np.ndarray]:
    """For each system, a row an image. All share one start of Java, which is slow."""
    require_java("METEOR")
    lines = [
        " ||| ".join(["SCORE", *(" ".join(text).replace("|", "") for text in [*theirs, ours])])
        for scored in systems
        for ours, theirs in zip(scored.ours, scored.theirs, strict=True)
    ]
    jar = files("pycocoevalcap.meteor") / "meteor-1.5.jar"
    command = ["java", "-Xmx2G", "-jar", str(jar), "-", "-", "-stdio", "-l", "en", "-norm"]
    text = "\n".join(lines) + "\n"
    try:
        done = subprocess.run(
            command, input=text, capture_output=True, encoding="utf-8", timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise CosaError(f"METEOR did not finish in {_SECONDS} s. See --no-meteor.") from None
    if done.returncode:
        raise CosaError(f"METEOR failed: {done.stderr.strip()}")
    counts = np.loadtxt(done.stdout.splitlines())
    # A caption that matches whole, in one piece, is not fragmented.
    whole = (counts[:, _MATCHED] == counts[:, _LENGTHS]).all(axis=1) & (counts[:, _CHUNKS] == 1)
    counts[whole, _CHUNKS] = 0
    return np.split(counts, np.cumsum([len(scored.ours) for scored in systems])[:-1])


def meteor(sums: np.ndarray) -> np.ndarray:
    """Times 100, from sums of rows of counts."""
    stages = sums[..., _STAGES].reshape(*sums.shape[:-1], 4, 2, 2)
    matches = np.einsum("...swp,s,w->...p", stages, _STAGE_WEIGHTS, [_DELTA, 1 - _DELTA])
    function_words = sums[..., _FUNCTION_WORDS]
    lengths = _DELTA * (sums[..., _LENGTHS] - function_words) + (1 - _DELTA) * function_words
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = 1 / ((lengths / matches) @ [1 - _ALPHA, _ALPHA])
        fragments = sums[..., _CHUNKS] / sums[..., _MATCHED].mean(axis=-1)
    return np.asarray(100 * np.nan_to_num(mean * (1 - _GAMMA * fragments**_BETA)))

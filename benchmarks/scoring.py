"""`cosa score` beside pycocoevalcap, whose tokenizer needs Java."""

import json
import os
from pathlib import Path

import click

from benchmarks.measuring import out_argument
from benchmarks.photos.processes import figures_of, python
from cosa_keras.hardware import processor
from cosa_keras.outputs import Output

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OFFICIAL = Path(__file__).with_name("official_scorer.py")
_SCORES = ("BLEU-1", "BLEU-2", "BLEU-3", "BLEU-4", "ROUGE-L", "CIDEr-D")


@click.command()
@click.argument("results", type=_FILE)
@click.argument("references", type=_FILE)
@out_argument
@click.option("--runs", type=click.IntRange(1), default=7, help="Of each side, in turns.")
def main(results: Path, references: Path, out: Output, runs: int) -> None:
    """Time both scorers on files in COCO's formats, and write the figures to OUT."""
    sides = {"ours": ("-m", "cosa_keras", "score", "--json"), "official": (_OFFICIAL,)}
    turns = [
        [python(*x, results, references, environment=os.environ) for x in sides.values()]
        for _ in range(runs)
    ]
    figures = {}
    for side, own in zip(sides, zip(*turns, strict=True), strict=True):
        scores = json.loads(own[-1].lines[-1])
        figures[side] = figures_of(own) | {"scores": {name: scores[name] for name in _SCORES}}
    out.write_json({"processor": processor(), **figures})


if __name__ == "__main__":
    main()

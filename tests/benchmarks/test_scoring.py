"""The scorers' benchmark. Nothing here looks at a time."""

import json

import pytest

from benchmarks.scoring import main

from commands import invoke
from formats import write
from official import needs_java


@pytest.mark.full
@needs_java
def test_both_scorers_are_given_the_same_work(tmp_path):
    said = [{"image_id": n, "caption": f"a dog{n} runs"} for n in range(3)]
    theirs = [{"image_id": n, "caption": f"A dog{n} runs off."} for n in range(4)]
    images = [{"id": n, "file_name": f"{n}.jpg"} for n in range(4)]
    references = write(tmp_path / "r.json", json.dumps({"images": images, "annotations": theirs}))
    out = tmp_path / "out.json"
    invoke(main, write(tmp_path / "s.json", json.dumps(said)), references, out, "--runs", 2)
    figures = json.loads(out.read_text())
    ours, official = (figures[side]["scores"] for side in ("ours", "official"))
    assert ours == pytest.approx(official)
    assert len(ours) == 6
    assert ours["CIDEr-D"] > 0
    assert len(figures["official"]["seconds"]) == 2

"""The README's command on an album, and what its model says of new photos."""

import json
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cosa_keras import load_data
from cosa_keras.files import read_json
from cosa_keras.metrics.faults import repeat_share
from cosa_keras.metrics.ptb import ptb_tokens
from cosa_keras.models.snapshot import Snapshot
from study.albums.collection import LARGE, NEW, SMALL, photos_of, write_album
from study.engines import cosa

_EXAMPLES = 5


@dataclass(frozen=True)
class Trial:
    """Of the model `start`, on new photos of that `split`. `flags` are for `cosa train`."""

    flickr8k: Path
    folder: Path
    split: str
    start: str = "bundled"
    flags: Sequence[str] = ()

    def of(self, kind: str) -> dict[str, Any]:
        folder = self.folder / kind
        photos = photos_of(kind, self.flickr8k, folder / "drawn")
        new = write_album(folder / self.split, photos.split(self.split).examples[:NEW])
        found = {"untuned": self._scores(self.start, new, folder / f"untuned-{self.split}.json")}
        for size in (SMALL,) if kind == "flickr8k" else (SMALL, LARGE):
            album = write_album(folder / str(size), photos.split("train").examples[:size], 1)
            seconds = self._train(album, run := folder / f"run-{size}")
            found[str(size)] = self._scores(run, new, run / f"new-{self.split}.json") | {
                "repeats_in_album": round(repeat_share(load_data(album).captions), 1),
                "seconds": seconds,
            }
        return found

    def _train(self, album: Path, run: Path) -> int | None:
        """Its seconds, with an empty feature store. None if it was ever interrupted."""
        is_new, started = not run.exists(), time.monotonic()
        with tempfile.TemporaryDirectory(dir=self.folder) as features:
            places = ("--from", self.start, "--data", album, "--out", run, "--cache", features)
            cosa("train", "fine-tune", *places, *self.flags)
        timing = run / "seconds.json"
        if is_new:
            timing.write_text(str(round(time.monotonic() - started)))
        return int(read_json(timing)) if timing.exists() else None

    def _scores(self, model: str | Path, photos: Path, out: Path) -> dict[str, Any]:
        flags = ("--data", photos, "--split", "all", "--out", out, "--json")
        scores, before = json.loads(cosa("evaluate", model, *flags)), Snapshot.of([self.start])
        assert before is not None
        captions = [x["caption"] for x in read_json(out)]
        words = {word for caption in captions for word in ptb_tokens(caption)}
        return {name: round(scores[name], 1) for name in ("CIDEr-D", "repeats")} | {
            "new_words": sorted(words.difference(before.vocabulary.words)),
            "first": captions[:_EXAMPLES],
        }

"""Caption photos with the model in this folder: python caption.py PHOTO...

It needs only: pip install ai-edge-litert numpy pillow
"""

import json
import os
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image, ImageOps


class Captioner:
    def __init__(self, folder: Path = Path(__file__).parent) -> None:
        self.card = json.loads((folder / "card.json").read_text(encoding="utf-8"))
        encoder = Interpreter(str(folder / "encoder.tflite"), num_threads=os.cpu_count())
        self.encode = encoder.get_signature_runner("encode")
        self.search = Interpreter(str(folder / "model.tflite")).get_signature_runner("search")

    def pixels(self, path: str) -> np.ndarray:
        """Upright, on white, and resized to the encoder's square."""
        file, square = Image.open(path), (self.card["photo_side"],) * 2
        if file.mode[0] in "IF":
            raise ValueError(f"{path} has more than 8 bits of grey. Scale it to 8 first.")
        file.draft(None, (max(2 * square[0], 448),) * 2)  # A large JPEG is decoded smaller.
        photo = ImageOps.exif_transpose(file).convert("RGBA")
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo)
        bands = [x.convert("F").resize(square, Image.Resampling.BICUBIC) for x in photo.split()[:3]]
        return np.asarray(np.array(bands).transpose(1, 2, 0).round().clip(0, 255), order="C")

    def caption(self, path: str) -> str:
        regions, options = self.encode(pixels=self.pixels(path)[None]), self.card["decoding"]
        found = self.search(
            features=regions["features"].astype("float16").astype("float32"),  # As in training.
            mask=regions["mask"],
            beam=np.array(options["beam"], "int32"),
            max_length=np.array(options["max_length"], "int32"),
            length_penalty=np.array(options["length_penalty"], "float32"),
            repeat_penalty=np.array(options["repeat_penalty"], "float32"),
            count=np.array(1, "int32"),
        )
        words = [self.card["spellings"][number] for number in found["words"][0]]
        tight = set(self.card["unspaced"])  # Words of scripts that are written without spaces.
        spaced = (x if {before, x} <= tight else f" {x}" for before, x in pairwise(["", *words]))
        return "".join(spaced).strip()


if __name__ == "__main__":
    captioner = Captioner()
    for path in sys.argv[1:]:
        print(captioner.caption(path))

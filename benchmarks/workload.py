"""The sizes and the made-up batches that every contender gets."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Batch = dict[str, np.ndarray]

# Ids below FIRST_WORD are as in cosa_keras, which the baseline's process must not import.
PAD, START, END, FIRST_WORD = 0, 1, 2, 4
MAX_LENGTH = 24
SEARCH_STEPS = 16
CAPTIONS_AN_IMAGE = 5
DROPOUT, LEARNING_RATE, CLIP_NORM = 0.5, 2e-4, 5.0
NEVER = -1e4  # As the end token's bias, it makes a search take all its steps.


@dataclass(frozen=True)
class Size:
    """The model and its work. The defaults are those of CoSA-Net's paper."""

    vocabulary: int = 9500
    units: int = 1000
    attention_units: int = 512
    k: int = 12
    threshold: float = 0.1
    grid: int = 6
    width: int = 2048
    images: int = 10
    searched_images: int = 20
    stored_images: int = 6000

    @property
    def regions(self) -> int:
        return self.grid**2

    def training_flops(self, batch: Batch) -> int:
        """The operations in the matrix products of a step, with no padding and no repeats."""
        units, attention = self.units, self.attention_units
        word = (self.k + 2) * self.vocabulary * units + 3 * (self.regions + 1) * units * attention
        word += (12 + 2 + 2) * units**2  # The LSTM, the gated unit's hidden half, the two gates.
        image = (2 * self.regions + 4) * units**2
        trained = np.count_nonzero(batch["words"]) * word + len(batch["mask"]) * image
        embedding = int(batch["mask"].sum()) * self.width * units  # Features get no gradient.
        return int(2 * (3 * trained + 2 * embedding))


PAPER = Size()
# The `cosa` recipe on Flickr8k.
LAPTOP = Size(2540, 256, 128, 6, grid=4, width=768)
# So few words that captions end, and that refinement both fires and doesn't.
TINY = Size(12, 16, 8, 3, 0.25, grid=3, width=10, images=4, searched_images=6, stored_images=40)


def caption_lengths(chance: np.random.Generator, count: int) -> np.ndarray:
    """Words in a caption, drawn from the histogram of COCO's."""
    histogram = json.loads(Path(__file__).with_name("coco_lengths.json").read_text())["captions"]
    weights = np.array(list(histogram.values()))
    return chance.choice([int(words) for words in histogram], count, p=weights / weights.sum())


def images(size: Size, count: int, seed: int = 0) -> Batch:
    features = np.random.default_rng(seed).normal(size=(count, size.regions, size.width))
    return {"features": features.astype("float16"), "mask": np.ones(features.shape[:2], bool)}


def training_batch(size: Size, seed: int) -> Batch:
    """As `cosa_keras.batches` gives them."""
    chance = np.random.default_rng(seed)
    lengths = caption_lengths(chance, size.images * CAPTIONS_AN_IMAGE)[:, None]
    words = chance.integers(FIRST_WORD, size.vocabulary, (len(lengths), MAX_LENGTH))
    places = np.arange(MAX_LENGTH)
    words = np.select([places < lengths, places == lengths], [words, END], PAD)
    image = np.arange(len(lengths), dtype="int32") // CAPTIONS_AN_IMAGE
    return {**images(size, size.images, seed), "words": words.astype("int32"), "image": image}


def trimmed(batch: Batch, multiple: int = 1) -> Batch:
    """Padded only to its longest caption, rounded up."""
    longest = np.count_nonzero(batch["words"], axis=1).max()
    return {**batch, "words": batch["words"][:, : -(-longest // multiple) * multiple]}

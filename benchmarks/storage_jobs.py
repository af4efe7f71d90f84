"""Made-up feature stores, and the work that is timed on them."""

from pathlib import Path

import numpy as np

from benchmarks import measuring, ours, workload
from benchmarks.measuring import Figures
from benchmarks.workload import Size
from cosa_keras import CaptionModel, batches
from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.encoders.regions import Regions
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.features.store import PHOTOS_A_SHARD, FeatureStore

_STEPS = 200


def fill(size: Size, folder: Path) -> None:
    store = FeatureStore(folder, ours.new_model(size).encoder)
    features = workload.images(size, PHOTOS_A_SHARD)["features"]
    boxes = np.zeros((size.regions, 4))
    for start in range(0, size.stored_images, PHOTOS_A_SHARD):
        numbers = range(start, min(start + PHOTOS_A_SHARD, size.stored_images))
        store.add({_key(n): Regions(features[n - start], boxes) for n in numbers})


def reading(size: Size, folder: Path) -> Figures:
    """Whole epochs; the first warms the cache."""
    model = ours.new_model(size)
    dataset = batches(_feature_set(size, folder, model), model, size.images)
    figures = measuring.repeated(lambda: sum(1 for _ in dataset), repeats=5)
    return figures | {"images_a_second": size.stored_images / figures["median_seconds"]}


def training(size: Size, folder: Path) -> Figures:
    model = ours.new_model(size)
    dataset = batches(_feature_set(size, folder, model), model, size.images, epochs=range(_STEPS))
    first, *seconds = ours.step_seconds(model, dataset, _STEPS)
    return measuring.summary(seconds, [first])


def _key(number: int) -> str:
    return f"{number:032x}"


def _feature_set(size: Size, folder: Path, model: CaptionModel) -> FeatureSet:
    chance, words = np.random.default_rng(0), model.vocabulary.words
    count = size.stored_images
    lengths = workload.caption_lengths(chance, count * workload.CAPTIONS_AN_IMAGE)
    examples = []
    for number, row in enumerate(lengths.reshape(count, -1).tolist()):
        captions = (" ".join(words[i] for i in chance.integers(len(words), size=n)) for n in row)
        name = _key(number)
        examples.append(Example(number, name, Path(name), tuple(captions), "train"))
    keys = {example.path: example.name for example in examples}
    return FeatureSet(Dataset(tuple(examples)), FeatureStore(folder, model.encoder), keys)

"""A row by `model.fit` on JAX, from a pack. A row that is cut short starts again."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import jax
import keras
import numpy as np

from cosa_keras import CaptionModel, CosaError, Ensemble, Vocabulary, load_model, score
from cosa_keras.annotations.dataset import Dataset
from cosa_keras.annotations.result_files import write_results
from cosa_keras.features.spread import evenly
from cosa_keras.models.decoder import Decoder
from cosa_keras.outputs import Output
from cosa_keras.text.tokenizer import Tokenizer, default_words
from cosa_keras.text.vocabulary import PAD, padded
from cosa_keras.training.building import (
    build_model,
    compile_cross_entropy,
    compile_self_critical,
    start_at_frequencies,
)
from cosa_keras.training.callbacks.averaging import averaged
from cosa_keras.training.origin import check_origin, take_weights
from cosa_keras.training.recipes.loading import load_recipe
from cosa_keras.training.recipes.schema import Recipe
from study.engines import Training
from study.pack import Pack
from study.records import WRITER, Losses

_SEARCHED_AT_ONCE, _SCORED_AT_ONCE = 500, 20
_OF_TRAIN_ALONE = ("feature_noise", "epoch_steps", "terms", "veto")

log = logging.getLogger(__name__)


class _Words(Tokenizer):
    def each(self, captions: Sequence[str]) -> Iterator[list[str]]:
        return map(default_words, captions)


class OnJax:
    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        self.processor = f"{jax.devices()[0].device_kind}, JAX"

    def train(self, training: Training, run: Path) -> None:
        if (run / "history.json").exists():
            return
        recipe = load_recipe(training.recipe, ["precision=float32", *training.changes])
        if training.photos:
            raise CosaError("On JAX a row learns from all of the pack's photos.")
        self._check(recipe)
        (kept := Output(run / "model.keras", WRITER)).check()
        data, features = self.pack.split("train")
        vocabulary = Vocabulary([], _Words()).grown(data.captions, recipe.min_count)
        model = build_model(recipe, vocabulary, self.pack.encoder)
        if training.origin:
            origin = load_model(training.origin)
            check_origin(origin, model)
            take_weights(origin, model)
        else:
            _start(model, recipe, data, features)
        steps = -(-len(data) // recipe.batch_size)
        if recipe.epochs:
            teacher = load_model(recipe.teacher) if recipe.teacher else None
            compile_cross_entropy(model, recipe, steps, teacher)
        else:
            compile_self_critical(model, recipe, steps, data)
        choice = _BestEpoch(model, *self.pack.split("dev"), recipe.least_validation)
        model.fit(
            _batches(model, data, features, recipe.batch_size),
            epochs=recipe.epochs or recipe.self_critical.epochs,
            steps_per_epoch=steps,
            callbacks=[choice],
            shuffle=False,
            verbose=0,
        )
        best = model.copy()
        best.set_weights(choice.weights)
        with kept.writing() as partial:
            best.save(partial)
        Output(run / "history.json", WRITER).write_json({"history": choice.history})

    def caption(self, runs: Sequence[Path], split: str, out: Path, plain: bool) -> Losses:
        data, features = self.pack.split(split)
        model = Ensemble(runs) if len(runs) > 1 else load_model(runs[0])
        write_results(Output(out, WRITER), data, _captioner(model, plain)(features))
        return _losses(model, data, features)

    def _check(self, recipe: Recipe) -> None:
        encoder = self.pack.encoder
        if (recipe.encoder, recipe.grid) != (encoder.name, encoder.grid):
            raise CosaError(f"The pack is of {encoder}. Give `pack` and `run` the same --set.")
        if bool(recipe.epochs) == bool(recipe.self_critical.epochs):
            raise CosaError("On JAX a row has exactly one stage.")
        if recipe.average_epochs == "auto":
            raise CosaError("On JAX `average_epochs` must be a number.")
        for key in _OF_TRAIN_ALONE:
            if getattr(recipe, key) != getattr(Recipe(), key):
                raise CosaError(f"On JAX a row has no `{key}`.")


def _start(model: CaptionModel, recipe: Recipe, data: Dataset, features: np.ndarray) -> None:
    if recipe.feature_scale is not None:
        sample = _images(features[evenly(range(len(features)))])
        model.adapt(**sample, scale=recipe.feature_scale)
    if recipe.frequency_bias:
        start_at_frequencies(model, data.captions)


def _batches(
    model: CaptionModel, data: Dataset, features: np.ndarray, size: int
) -> Iterator[tuple[dict[str, np.ndarray]]]:
    """Those of `cosa_keras.batches`, in another order and without end."""
    references = [example.captions for example in data]
    encoded = [model.vocabulary.encode(captions) for captions in references]
    for epoch in count():
        order = np.random.default_rng([model.seed, epoch]).permutation(len(data))
        for chosen in np.split(order, range(size, len(order), size)):
            words = padded([ids for n in chosen for ids in encoded[n]], model.decoding.max_length)
            image = np.repeat(np.arange(len(chosen)), [len(encoded[n]) for n in chosen])
            batch = _images(features[chosen]) | {"words": words, "image": image.astype("int32")}
            if model.reward_table is not None:
                own = model.reward_table.of([references[n] for n in chosen])
                batch["references"], batch["reference_norms"] = own
            yield (batch,)


def _images(features: np.ndarray) -> dict[str, np.ndarray]:
    return {"features": np.asarray(features), "mask": np.ones(features.shape[:2], bool)}


def _losses(model: Decoder, data: Dataset, features: np.ndarray) -> Losses:
    found: Losses = {}
    vocabulary = Vocabulary(model.vocabulary.words, _Words())
    for start in range(0, len(data), _SCORED_AT_ONCE):
        part = Dataset(data.examples[start : start + _SCORED_AT_ONCE])
        words = padded(vocabulary.encode(part.captions), model.decoding.max_length)
        image = np.repeat(np.arange(len(part), dtype="int32"), [len(x.captions) for x in part])
        batch = _images(features[start : start + len(part)]) | {"words": words, "image": image}
        nats = -np.sum(model.log_probs(jax.tree.map(jax.numpy.asarray, batch)), axis=1)
        sums = (np.bincount(image, x) for x in (nats, np.sum(words != PAD, axis=1)))
        found |= {str(x.id): (float(a), int(b)) for x, a, b in zip(part, *sums, strict=True)}
    return found


def _captioner(
    model: CaptionModel | Ensemble, plain: bool = False
) -> Callable[[np.ndarray], list[str]]:
    """It compiles once, and uses the weights that the model has when it is called."""
    variables, decoding = model.variables, model.decoding
    if plain:
        decoding = replace(decoding, length_penalty=0, repeat_penalty=0)

    @jax.jit
    def search(values: list[Any], images: dict[str, Any]) -> Any:
        with keras.StatelessScope(list(zip(variables, values, strict=True))):
            return model.search(**images, decoding=decoding).words

    def caption(features: np.ndarray) -> list[str]:
        values = [variable.value for variable in variables]
        parts = np.split(features, range(_SEARCHED_AT_ONCE, len(features), _SEARCHED_AT_ONCE))
        words = np.concatenate([search(values, _images(part)) for part in parts])
        return [model.vocabulary.decode(ids) for ids in words.tolist()]

    return caption


class _BestEpoch(keras.callbacks.Callback):
    """Keeps the `weights` that score best on dev or, with fewer photos than `least`, the last.

    An epoch's seconds leave out its first step.
    """

    def __init__(
        self, model: CaptionModel, data: Dataset, features: np.ndarray, least: int
    ) -> None:
        super().__init__()
        self.chooses = len(data) >= least
        self.caption, self.features = _captioner(model), features
        self.references = [example.captions for example in data]
        self.history: list[dict[str, float]] = []

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if batch == 0:
            self.started = time.monotonic()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        loss, seconds = float(logs["loss"]), time.monotonic() - self.started
        if not np.isfinite(loss):
            raise CosaError(f"The loss became {loss} in epoch {epoch + 1}.")
        with averaged(self.model):
            latest = score(self.caption(self.features), self.references)["CIDEr-D"]
            if not self.chooses or all(latest >= x["val_CIDEr-D"] for x in self.history):
                self.weights = self.model.get_weights()
        self.history.append({"loss": loss, "seconds": seconds, "val_CIDEr-D": latest})
        log.info("Epoch %d: loss %.3f, dev CIDEr-D %.1f, %.0f s", epoch + 1, loss, latest, seconds)

"""The gradients that TensorFlow's loop has by hand are those of the plain equations."""

import gc
import weakref

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from cosa_keras import Vocabulary
from cosa_keras.cells import Cell, Mixture, Readout
from cosa_keras.objectives.heads import assess
from cosa_keras.text.vocabulary import FIRST_WORD

from helpers import SIZE, compiled, loss_of, make_batch, model_of, tensors
from zoo import RECIPES, without_dropout

# Half precision holds only every second whole number from 2,048 on, or from 256 in bfloat16.
MANY_WORDS = Vocabulary([f"w{n}" for n in range(2100)])


def with_last_words(model):
    batch = make_batch()
    batch["words"][batch["words"] >= FIRST_WORD] += len(model.vocabulary) - SIZE
    return batch


def loss_and_gradients(model, by_hand, graph=False, **options):
    """A model that is compiled for XLA takes the plain forms, also when it runs without."""
    compiled(model, jit_compile=not by_hand, **options)

    def step(batch):
        with tf.GradientTape() as tape:
            loss = loss_of(model, batch, training=True)
        found = tape.gradient(loss, model.trainable_variables, unconnected_gradients="zero")
        return [loss, *map(tf.convert_to_tensor, found)]

    return (tf.function(step, autograph=False) if graph else step)(tensors(with_last_words(model)))


def check(model, graph=False, tolerance=1e-4, plain_graph=False, **options):
    expected = loss_and_gradients(model, by_hand=False, graph=plain_graph, **options)
    found = loss_and_gradients(model, by_hand=True, graph=graph, **options)
    for ours, plain in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, plain, atol=tolerance * np.abs(plain).max() + 1e-6)


def test_a_traced_step_is_freed():
    model = compiled(without_dropout("base"), jit_compile=False)
    step = tf.function(lambda batch: loss_of(model, batch, training=True), autograph=False)
    graph = weakref.ref(step.get_concrete_function(tensors(make_batch())).graph)
    assert any(op.type == "IdentityN" for op in graph().get_operations())  # A gradient by hand.
    del step
    gc.collect()
    assert graph() is None


def test_cosa_has_the_plain_gradients_in_a_graph():
    check(without_dropout("cosa"), graph=True, label_smoothing=0.2)


def test_scheduled_sampling_has_the_plain_gradients():
    model = without_dropout("cosa")
    bias = model.cell.ham.classifier.bias
    bias.assign(20.0 * (np.arange(SIZE) == SIZE - 1))  # So that both forms draw the same words.
    check(model, scheduled_sampling=lambda step: 1.0)


@pytest.mark.full
@pytest.mark.parametrize("name", [x for x in RECIPES if x != "sat-hard"])  # Which draws by row.
def test_every_cell_has_the_plain_gradients(name):
    check(without_dropout(name))


@pytest.mark.parametrize(
    ("name", "precision"),
    [
        ("cosa", "mixed_bfloat16"),
        pytest.param("cosa", "mixed_float16", marks=pytest.mark.full),
        *(
            pytest.param(name, "mixed_bfloat16", marks=pytest.mark.full)
            for name in ("updown", "sat-kvsa", "anet", "transformer-cosa")
        ),
    ],
)
def test_half_precision_gives_each_of_many_words_its_plain_gradient(name, precision):
    model = without_dropout(name, f"precision={precision}", vocabulary=MANY_WORDS)
    # A graph rounds otherwise than eager code, which in half precision may switch a ReLU.
    check(model, graph=True, plain_graph=True, tolerance=0.1)


class Intricate(Cell):
    """One layer twice a step, on other numbers of rows, and in a loop of the cell's own."""

    def create(self):
        self.shared = self.linear(self.units, "shared", activation="tanh")
        self.stock = keras.layers.Dense(self.units)
        self.classifier = self.linear(self.vocabulary_size, "classifier")

    def prepare(self, features, mask, seed):
        return {"mask": mask}, {"hidden": self.stock(features[:, 0])}

    def predict(self, constants, state, previous, seed):
        hidden = self.shared(state["hidden"] + self.embed(previous, seed))
        pair = self.shared(ops.concatenate([hidden, self.embed(previous // 2, seed)]))
        hidden = sum(ops.split(pair, 2)) + self.shared(hidden[:, None])[:, 0]
        hidden = ops.fori_loop(0, 2, lambda _, x: self.shared(x), hidden)
        words = Mixture.single(self.classifier(hidden))
        return Readout(words, ops.cast(constants["mask"], "float32"), {"hidden": hidden})


def test_a_cell_may_use_a_layer_as_it_likes():
    check(model_of(Intricate(SIZE, 6, dropout=0)), graph=True)


@pytest.mark.full
def test_a_cell_may_freeze_a_layer_or_give_it_lora():
    model = model_of(Intricate(SIZE, 6, dropout=0))
    model.cell.shared.trainable = False
    model.cell.classifier.enable_lora(2)
    model.cell.word_embedding.enable_lora(2)
    check(model, graph=True)


@pytest.mark.parametrize("smooth", [False, True])
def test_heads_assessed_together_equal_those_taken_one_by_one(smooth):
    chance = np.random.default_rng(0)
    # Some words are so unlikely that their probability is 0 in float32.
    sizes = [(3, 4), (3, 4, 7)]
    words = Mixture(*tensors([chance.normal(0, 60, size).astype("float32") for size in sizes]))
    choices = tensors([np.array([6, 0, 2], "int32"), np.array([6, 3, 1], "int32")])

    def outcome(work):
        with tf.GradientTape() as tape:
            tape.watch(words)
            (first, second), spread = work()
            parts = [first.log_prob, second.component_log_probs, *([spread] if smooth else [])]
            total = sum(n * tf.reduce_sum(x) for n, x in enumerate(parts, 1))
        return [*parts, *tape.gradient(total, words)]

    expected = outcome(lambda: ([words.choose(ids) for ids in choices], words.uniform_loss()))
    for ours, plain in zip(outcome(lambda: assess(words, choices, smooth)), expected, strict=True):
        np.testing.assert_allclose(ours, plain, rtol=1e-4, atol=1e-4)

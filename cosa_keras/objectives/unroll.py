"""Running a cell along captions: given ones, its own samples, or a mix of the two."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
from keras import ops

from cosa_keras.cells.cell import AHEAD, Cell, Readout, Tensors
from cosa_keras.decoding.word_table import WordTable
from cosa_keras.layers.mixture import Mixture, Word
from cosa_keras.layers.numerics import Tensor, fill, take_rows
from cosa_keras.layers.randomness import Seed, fold, uniform
from cosa_keras.objectives.ahead import at_once, at_step, read_ahead
from cosa_keras.objectives.loop import scan
from cosa_keras.text.vocabulary import END, PAD, START

Chooser = Callable[[Mixture, Tensor, Seed], Tensor]  # From the reference's ids to those to feed.
Recorder = Callable[[Readout, Word], Tensors]


class _Turn(NamedTuple):
    """The word to record, the word to go on with, which captions do go on, and more to record."""

    recorded: Word
    fed: Word
    going: Tensor
    more: Tensors = {}  # noqa: RUF012


def teacher_forcing(words: Mixture, reference: Tensor, seed: Seed) -> Tensor:
    return reference


def scheduled_sampling(probability: Tensor) -> Chooser:
    """Go on with the model's own sample in place of the reference, this often."""

    def choose(words: Mixture, reference: Tensor, seed: Seed) -> Tensor:
        sampled = uniform(ops.shape(reference)[0], fold(seed, 0)) < probability
        return ops.where(sampled, words.sample(fold(seed, 1)), reference)

    return choose


def unroll(
    cell: Cell,
    batch: Tensors,
    record: Recorder,
    choose: Chooser = teacher_forcing,
    seed: Seed = None,
    drop_finished: bool = False,
    smooth: bool = False,
) -> Tensors:
    """What `record` makes of each step, as [captions, length, ...], and zero at padding.

    Args:
        cell: A built cell.
        batch: `features` and `mask` of each image; `words` and `image` of each caption.
        record: From a readout and the reference word, the tensors to keep.
        choose: Which word the cell goes on with.
        seed: None turns dropout off.
        drop_finished: Take captions out of the batch as they end, so that padding costs
            nothing. Shapes then change inside the loop, which XLA does not allow.
        smooth: Also record label smoothing's term, as `uniform_loss`.
    """
    real = ops.not_equal(batch["words"], PAD)
    lengths = ops.sum(ops.cast(real, "int32"), axis=1)
    order = ops.argsort(-lengths)  # Longest first: the captions still going are a prefix.
    words, lengths, image = take_rows((batch["words"], lengths, batch["image"]), order)
    given = ops.cast(words, "int32")
    references, length = ops.transpose(given), ops.shape(given)[1]

    def assessed(words: Mixture, *choices: Tensor) -> tuple[list[Word], Tensors]:
        found, spread = _assessor(drop_finished)(words, choices, smooth)
        return found, {"uniform_loss": spread} if smooth else {}

    def turn(t: Tensor, rows: Tensor, words: Mixture, seed: Seed) -> _Turn:
        reference = take_rows(references[t], rows)
        fed = choose(words, reference, seed)
        found, more = assessed(words, *([reference] if fed is reference else [reference, fed]))
        return _Turn(found[0], found[-1], take_rows(lengths, rows) > t + 1, more)

    def recorded(readout: Readout, reference: Tensor) -> Tensors:
        (word,), more = assessed(readout.words, reference)
        return record(readout, word) | more

    def prefix(nest: Any, going: Tensor) -> Any:
        count = ops.sum(ops.cast(going, "int32"))

        def first_rows(x: Tensor) -> Tensor:  # `x[:count]` has a far slower gradient.
            return ops.slice(x, (0,) * len(x.shape), (count, *ops.shape(x)[1:]))

        return keras.tree.map_structure(first_rows, nest)

    constants, state = _started(cell, batch, image, seed)
    if choose is teacher_forcing:
        given = given[:, : ops.maximum(lengths[0], 1)] if drop_finished else given
        constants, state = read_ahead(cell, constants, state, given, seed)
    if AHEAD in constants and not state:
        outputs = at_once(cell, constants, given, length, recorded, drop_finished, seed)
    else:
        narrow = prefix if drop_finished else None
        outputs = _run(cell, (constants, state), image, length, record, turn, narrow, seed)
    return _masked(take_rows(outputs, ops.argsort(order)), real)


def roll_out(
    cell: Cell,
    batch: Tensors,
    image: Tensor,
    length: int,
    record: Recorder,
    seed: Tensor,
    drop_finished: bool,
    temperature: float,
) -> Tensors:
    """As `unroll`, along a sample for each of `image`. `real` marks the words, with any end.

    `record` gets a word's probability at the `temperature`. The cell goes on with the model's
    own, as it does in search.
    """

    def turn(t: Tensor, rows: Tensor, words: Mixture, seed: Seed) -> _Turn:
        if temperature == 1:
            drawn = word = _assessor(drop_finished)(words, [words.sample(seed)], False)[0][0]
        else:  # A mixture's components can't be sharpened one by one.
            table = WordTable(words)
            tempered = Mixture.single(table.log_probs / temperature)
            drawn = tempered.choose(tempered.sample(seed))
            word = table.choose(ops.arange(ops.shape(rows)[0], dtype="int32"), drawn.ids)
        return _Turn(drawn, word, ops.not_equal(word.ids, END))

    def gather(nest: Any, going: Tensor) -> Any:
        return take_rows(nest, ops.nonzero(going)[0])

    def with_ends(readout: Readout, word: Word) -> Tensors:
        return {**record(readout, word), "ends": ops.cast(ops.equal(word.ids, END), "float32")}

    narrow = gather if drop_finished else None
    outputs = _run(
        cell, _started(cell, batch, image, seed), image, length, with_ends, turn, narrow, seed
    )
    ends = ops.stop_gradient(outputs.pop("ends"))
    real = ops.equal(ops.cumsum(ends, axis=1), ends)
    return _masked(outputs, real) | {"real": real}


def normalised(cell: Cell, batch: Tensors) -> Tensor:
    """A batch with the key `standardised` has had the first half of `Cell.normalise`."""
    return (cell.centre if "standardised" in batch else cell.normalise)(
        batch["features"], batch["mask"]
    )


def _started(cell: Cell, batch: Tensors, image: Tensor, seed: Seed) -> tuple[Tensors, Tensors]:
    """The constants and the state of each caption."""
    if "standardised" in batch:
        started = cell.prepare(normalised(cell, batch), batch["mask"], fold(seed, 0))
    else:
        started = cell.start(batch["features"], batch["mask"], fold(seed, 0))
    return take_rows(started[0], image), take_rows(started[1], image)


def _run(
    cell: Cell,
    started: tuple[Tensors, Tensors],
    image: Tensor,
    length: int | Tensor,
    record: Recorder,
    turn: Callable[[Tensor, Tensor, Mixture, Seed], _Turn],
    narrow: Callable[[Any, Tensor], Any] | None,
    seed: Seed,
) -> Tensors:
    """`narrow` keeps the rows that go on. What is recorded past a caption's end means nothing."""
    constants, state = started
    captions = ops.shape(image)[0]

    def step(t: Tensor, carry: Any) -> tuple[Any, Tensors]:
        kept, state, previous, rows, going = narrow(carry, carry[-1]) if narrow else carry
        fixed = at_step(kept if narrow else constants, t)
        step_seed = fold(seed, t + 1)
        readout = cell.predict(fixed, state, previous, fold(step_seed, 0))
        taken = turn(t, rows, readout.words, fold(step_seed, 1))
        outputs = record(readout, taken.recorded) | taken.more
        if narrow:
            outputs = {
                name: ops.scatter(rows[:, None], x, (captions, *ops.shape(x)[1:]))
                for name, x in outputs.items()
            }
        state = cell.advance(fixed, readout, taken.fed)
        return (kept, state, taken.fed.ids, rows, ops.logical_and(going, taken.going)), outputs

    starts = ops.full_like(image, START, "int32")
    # Only for the outputs' shapes: nothing uses its values, so a compiled graph drops it.
    example = cell.predict(at_step(constants, 0), state, starts, fold(seed, 0))
    rows = ops.arange(captions, dtype="int32")
    first = turn(0, rows, example.words, seed)
    shapes = record(example, first.recorded) | first.more
    carry = (constants if narrow else {}, state, starts, rows, ops.ones_like(starts, "bool"))
    if narrow and seed is not None:  # Training, on TensorFlow without XLA.
        from cosa_keras.objectives.hoisting import hoisted

        body, pair = hoisted(cell, step, carry)
        stacked = scan(body, pair, shapes, length, lambda c: ops.any(c[0][-1]), shrinks=True)
    else:
        stacked = scan(step, carry, shapes, length, lambda c: ops.any(c[-1]), narrow is not None)
    return {name: ops.swapaxes(x, 0, 1) for name, x in stacked.items()}


def _assessor(
    by_hand: bool,
) -> Callable[[Mixture, Sequence[Tensor], bool], tuple[list[Word], Tensor]]:
    """XLA and JAX fuse the plain form's passes over the logits. TensorFlow alone does not."""
    if by_hand:
        from cosa_keras.objectives.heads import assess

        return assess
    return lambda words, choices, smooth: (
        [words.choose(ids) for ids in choices],
        words.uniform_loss() if smooth else None,
    )


def _masked(outputs: Tensors, real: Tensor) -> Tensors:
    return {k: fill(real[(..., *[None] * (len(x.shape) - 2))], x, 0.0) for k, x in outputs.items()}

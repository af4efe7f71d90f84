"""What is measured of cosa-keras, on TensorFlow or JAX."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import keras
import numpy as np
from keras import ops

from benchmarks import measuring, workload
from benchmarks.baseline.weights import state_dict
from benchmarks.measuring import Figures
from benchmarks.workload import Batch, Size
from cosa_keras import CaptionModel, Decoding, EncoderIdentity, Vocabulary
from cosa_keras.cells import CoSACell
from cosa_keras.hardware import gpu_names

ON_JAX = keras.backend.backend() == "jax"


def new_model(
    size: Size, precision: str = "float32", encoder: EncoderIdentity | None = None
) -> CaptionModel:
    keras.utils.set_random_seed(0)
    vocabulary = Vocabulary(f"w{n}" for n in range(workload.FIRST_WORD, size.vocabulary))
    cell = CoSACell(
        size.vocabulary,
        size.units,
        k=size.k,
        threshold=size.threshold,
        attention_units=size.attention_units,
        dropout=workload.DROPOUT,
        dtype=precision,
    )
    encoder = encoder or EncoderIdentity("random", "none", "none", size.grid, size.width)
    model = CaptionModel(cell, vocabulary, encoder, Decoding(max_length=workload.MAX_LENGTH))
    model.compile(keras.optimizers.Adam(workload.LEARNING_RATE, global_clipnorm=workload.CLIP_NORM))
    return model


def never_ending(model: CaptionModel) -> CaptionModel:
    bias = model.cell.ham.classifier.bias
    bias.assign(np.where(np.arange(bias.shape[0]) == workload.END, workload.NEVER, 0.0))
    return model


def machine() -> Figures:
    def product(precision: str, side: int) -> Callable[[], object]:
        x = keras.random.normal((side, side), dtype=precision.removeprefix("mixed_"))
        return lambda: float(ops.matmul(x, x)[0, 0])

    backend = keras.backend.backend()
    return {
        "library": f"keras {keras.__version__}, {backend} {version(backend)}",
        "gpu": next(iter(gpu_names()), None),
        "matmul_gflops": {
            name: measuring.matmul_gflops(partial(product, name)) for name in measuring.PRECISIONS
        },
    }


def answers(size: Size) -> tuple[Batch, Batch, Figures]:
    """Random weights and a batch, with our loss and captions for them."""
    _turn_off_tensor_float()
    model, batch = new_model(size), workload.training_batch(replace(size, images=3), seed=0)
    cell = model.cell
    assert isinstance(cell, CoSACell)
    for variable in model.trainable_variables:
        if variable.name == "bias":
            variable.assign(keras.random.normal(variable.shape, stddev=0.1))
    # Confident, as a trained model is: captions then hang on no near tie, and refinement fires.
    kernel = cell.ham.classifier.kernel
    kernel.assign(kernel * 3 * np.log(size.vocabulary) / np.linalg.norm(kernel.numpy()[:, 0]))
    found = {
        "loss": float(model.test_on_batch(batch)),
        "captions": [_search(model, batch, beam)().tolist() for beam in (2, 5)],
    }
    return state_dict(cell), batch, found


def training(size: Size, precision: str, steps: int) -> Figures:
    batches = [workload.training_batch(size, seed) for seed in range(steps)]
    if ON_JAX:  # Its loop has a fixed length, so this is a trade of padding for compilations.
        batches = [workload.trimmed(batch, multiple=4) for batch in batches]
    warm_up = list({batch["words"].shape: batch for batch in batches}.values())
    fed = ((batch,) for batch in [*warm_up, *batches])
    seconds = step_seconds(new_model(size, precision), fed, len(warm_up) + steps)
    first, seconds = seconds[: len(warm_up)], seconds[len(warm_up) :]
    return measuring.summary(seconds, first) | {
        "peak_gpu_mib": _peak_gpu_bytes() / measuring.MIB if gpu_names() else None,
        "gflops": sum(map(size.training_flops, batches)) / sum(seconds) / 1e9,
    }


def searching(size: Size, beam: int, repeats: int) -> Figures:
    model = never_ending(new_model(size))
    search = _search(model, workload.images(size, size.searched_images), beam)

    def work() -> None:
        assert (search() >= workload.FIRST_WORD).all()

    return measuring.repeated(work, repeats)


def step_seconds(model: CaptionModel, batches: Iterable[Any], steps: int) -> list[float]:
    """The time from the end of one step of `fit` to the end of the next."""
    ends = [measuring.now()]

    def note(batch: int, logs: Any) -> None:
        assert np.isfinite(float(logs["loss"]))  # Which waits for the device.
        ends.append(measuring.now())

    clock = keras.callbacks.LambdaCallback(on_train_batch_end=note)
    model.fit(batches, steps_per_epoch=steps, callbacks=[clock], shuffle=False, verbose=0)
    return np.diff(ends).tolist()


def _search(model: CaptionModel, batch: Batch, beam: int) -> Callable[[], np.ndarray]:
    model.decoding = Decoding(beam, workload.SEARCH_STEPS, repeat_penalty=0)  # As the baseline.
    inputs = {name: batch[name] for name in ("features", "mask")}
    if ON_JAX:
        model.make_predict_function(force=True)
        return lambda: model.predict_on_batch(inputs)["words"]
    from cosa_keras.inference.graphs import TensorFlowRuntime

    runtime = TensorFlowRuntime(model)
    runtime.rows = beam * len(batch["mask"])
    return lambda: runtime.search(inputs["features"], inputs["mask"], model.decoding, 1)["words"]


def _turn_off_tensor_float() -> None:
    if ON_JAX:
        import jax

        jax.config.update("jax_default_matmul_precision", "highest")
    else:
        import tensorflow as tf

        tf.config.experimental.enable_tensor_float_32_execution(False)


def _peak_gpu_bytes() -> float:
    if ON_JAX:
        import jax

        return float(jax.devices()[0].memory_stats()["peak_bytes_in_use"])
    import tensorflow as tf

    return float(tf.config.experimental.get_memory_info("GPU:0")["peak"])

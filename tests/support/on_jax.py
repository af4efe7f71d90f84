"""What test_jax.py measures on each backend."""

import json
import sys

import keras

from cosa_keras import CaptionModel
from cosa_keras.cells import HardSATCell

from helpers import array, compiled, fit, make_batch, tensors


def measure(file):
    model, batch = keras.saving.load_model(file, safe_mode=True), make_batch()
    assert isinstance(model, CaptionModel)
    found = model.search(batch["features"], batch["mask"])
    results = {
        "log_probs": array(model(tensors(batch))["log_probs"]).tolist(),
        "words": array(found.words).tolist(),
        "log_prob": array(found.log_prob).tolist(),
    }
    # The backends draw other random numbers, so hard attention gets one region to draw.
    certain = make_batch(regions=(1, 1, 1)) if isinstance(model.cell, HardSATCell) else batch
    results["losses"] = fit(compiled(model), certain, 3)["loss"]
    if keras.backend.backend() == "jax":
        model.cell.dropout = 0.1
        sometimes = keras.optimizers.schedules.PolynomialDecay(0.1, 1, 0.1)
        results["noisy_losses"] = fit(compiled(model, scheduled_sampling=sometimes), batch, 30)[
            "loss"
        ]
    return results


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))

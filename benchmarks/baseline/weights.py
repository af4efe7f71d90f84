"""Our cell's weights under the baseline's names."""

import keras
import numpy as np

from cosa_keras.cells import CoSACell


def state_dict(cell: CoSACell) -> dict[str, np.ndarray]:
    inputs, hidden = np.split(_matrix(cell.lstm.gates), [-cell.units], axis=1)
    weights = {
        "words.weight": cell.word_embedding.embeddings.numpy(),
        "regions.weight": _matrix(cell.region_embedding),
        "regions.bias": cell.region_embedding.bias.numpy(),
        "lstm.weight_ih": np.hstack([inputs, _matrix(cell.mean_gates)]),
        "lstm.weight_hh": hidden,
        "lstm.bias_ih": cell.lstm.gates.bias.numpy(),
        "lstm.bias_hh": np.repeat([0.0, 1.0, 0.0, 0.0], cell.units),  # The open forget gate.
        "gates.weight": _matrix(cell.sdm.gates),
        "sigma.weight": np.hstack([_matrix(cell.ham.region_half), _matrix(cell.ham.hidden_half)]),
        "sigma.bias": cell.ham.hidden_half.bias.numpy(),
        "classifier.weight": _matrix(cell.ham.classifier),
        "classifier.bias": cell.ham.classifier.bias.numpy(),
    }
    keys = np.split(_matrix(cell.sdm.key), 3)
    for name, key in zip(("forget", "add", "read"), keys, strict=True):
        attention = getattr(cell.sdm, f"{name}_attention")
        weights[f"{name}.key.weight"] = key
        weights[f"{name}.query.weight"] = _matrix(attention.query)
        weights[f"{name}.score.weight"] = _matrix(attention.score)
    return weights


def _matrix(layer: keras.layers.Dense) -> np.ndarray:
    return np.asarray(layer.kernel.numpy()).T

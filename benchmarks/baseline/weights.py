"""Our cell's weights under the baseline's names."""

import keras
import numpy as np

from cosa_keras.cells import CoSACell


def state_dict(cell: CoSACell) -> dict[str, np.ndarray]:
    sdm, ham = cell.sdm, cell.ham
    attended, word, hidden = np.split(_matrix(cell.lstm.gates), 3, axis=1)
    attentions = sdm.forget_attention, sdm.add_attention, sdm.read_attention
    open_forget_gate = np.repeat([0.0, 1.0, 0.0, 0.0], cell.units)
    of_hidden = [*(x.query for x in attentions), sdm.gates, ham.hidden_half]
    return {
        "words.weight": cell.word_embedding.embeddings.numpy(),
        "regions.weight": _matrix(cell.region_embedding),
        "regions.bias": cell.region_embedding.bias.numpy(),
        "mean_gates.weight": _matrix(cell.mean_gates),
        "mean_gates.bias": cell.lstm.gates.bias.numpy() + open_forget_gate,
        "word_gates.weight": word,
        "gates.weight": np.hstack([attended, hidden]),
        "keys.weight": _matrix(sdm.key),
        "scores": np.vstack([_matrix(x.score) for x in attentions]),
        "of_hidden.weight": np.vstack([_matrix(x) for x in of_hidden]),
        "region_half.weight": _matrix(ham.region_half),
        "region_half.bias": ham.hidden_half.bias.numpy(),  # A head's weights sum to 1.
        "classifier.weight": _matrix(ham.classifier),
        "classifier.bias": ham.classifier.bias.numpy(),
    }


def _matrix(layer: keras.layers.Dense) -> np.ndarray:
    return np.asarray(layer.kernel.numpy()).T

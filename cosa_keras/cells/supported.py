"""The loss of a cell that has supportive attention."""

from keras import ops

from cosa_keras.cells.cell import Tensors
from cosa_keras.layers.numerics import fill
from cosa_keras.layers.supportive_attention import SupportiveAttention


def support_terms(attention: SupportiveAttention, trace: Tensors) -> Tensors:
    """L_r (eq. 6) of each caption, from the `context` that the cell noted at each word.

    Without a teacher there is none: a trained model still gives its word loss.
    """
    if "support" not in trace:
        return {}
    errors = attention.support_error(trace["context"], trace["support"])
    return {"support_loss": ops.sum(fill(trace["real"], errors, 0.0), axis=1)}

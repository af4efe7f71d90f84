"""A cell's weights under the papers' names, with fused matrices taken apart."""

from types import SimpleNamespace as Names

import numpy as np


def value(variable):
    return np.asarray(variable.numpy(), "float64")


def matrix(layer):
    return value(layer.kernel).T


def dense(layer):
    return Names(W=matrix(layer), b=value(layer.bias))


def additive(score, key):
    return Names(w=matrix(score.score)[0], W_h=matrix(score.query), W_m=key)


def soft(layer):
    return additive(layer.score, matrix(layer.key))


def lstm(layer, mean_gates=None, mean_at=0):
    """The mean region's columns, which the cell keeps apart, go back in at `mean_at`."""
    inputs, hidden = np.split(matrix(layer.gates), [-layer.units], axis=1)
    if mean_gates is not None:
        inputs = np.hstack([inputs[:, :mean_at], matrix(mean_gates), inputs[:, mean_at:]])
    return Names(W_x=inputs, W_h=hidden, b=value(layer.gates.bias))


def memory(layer):
    keys = np.split(matrix(layer.key), 3 if layer.readable else 2)
    forget_gate, add_gate = np.split(matrix(layer.gates), 2)
    return Names(
        W_f=forget_gate,
        W_a=add_gate,
        forget=additive(layer.forget_attention, keys[0]),
        add=additive(layer.add_attention, keys[1]),
        read=additive(layer.read_attention, keys[2]) if layer.readable else None,
    )


def head(layer):
    whole = np.hstack([matrix(layer.region_half), matrix(layer.hidden_half)])
    return Names(sigma=Names(W=whole, b=value(layer.hidden_half.bias)), f=dense(layer.classifier))


def cosa_switches(cell):
    written = memory(cell.sdm) if cell.memory else None
    return Names(
        E=value(cell.word_embedding.embeddings),
        regions=dense(cell.region_embedding),
        memory=written,
        read=written.read if cell.memory else soft(cell.attention),
        hybrid=cell.hybrid,
        refine=cell.refine,
        k=cell.k,
        rho=cell.threshold,
    )


def one_lstm(cell):
    p = cosa_switches(cell)
    p.lstm, p.head = lstm(cell.lstm, cell.mean_gates, cell.units), head(cell.ham)
    return p

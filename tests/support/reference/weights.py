"""A cell's weights under the papers' names, with fused matrices taken apart."""

from types import SimpleNamespace as Names

import numpy as np


def value(variable):
    return np.asarray(variable.numpy(), "float64")


def matrix(layer):
    return value(layer.kernel).T


def dense(layer):
    return Names(W=matrix(layer), b=value(layer.bias) if layer.use_bias else 0)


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
    f, f_h = map(dense, (layer.classifier, getattr(layer, "hidden_classifier", layer.classifier)))
    sigma = Names(W=whole, b=value(layer.hidden_half.bias))
    sigma_h = dense(layer.hidden_gate) if hasattr(layer, "hidden_gate") else None
    return Names(sigma=sigma, sigma_h=sigma_h, f=f, f_h=f_h)


def cosa_switches(cell):
    return Names(
        E=value(cell.word_embedding.embeddings),
        regions=dense(cell.region_embedding),
        memory=memory(cell.sdm) if cell.memory else None,
        hybrid=cell.hybrid,
        refine=cell.refine,
        k=cell.k,
        rho=cell.threshold,
    )


def one_lstm(cell):
    p = cosa_switches(cell)
    p.read = p.memory.read if cell.memory else soft(cell.attention)
    p.lstm, p.head = lstm(cell.lstm, cell.mean_gates, cell.units), head(cell.ham)
    return p


def two_lstms(cell):
    p = cosa_switches(cell)
    p.read = p.memory.read if cell.memory else soft(cell.attention)
    p.lstm = lstm(cell.lstm, cell.mean_gates, cell.units * (2 if cell.hybrid else 1))
    p.second_lstm = lstm(cell.language_lstm)
    p.head, p.f = (head(cell.ham), None) if cell.hybrid else (None, dense(cell.classifier))
    return p


def all_four(cell):
    p = cosa_switches(cell)
    p.encoder, p.attention = association(cell.association), key_value(cell.attention)
    p.lstm, p.head = lstm(cell.lstm, cell.mean_gates, cell.units), head(cell.ham)
    return p


def feed_forward(layer):
    return Names(inner=dense(layer.inner), outer=dense(layer.outer))


def norm(layer):
    return Names(gain=value(layer.gamma), bias=value(layer.beta))


def block(layer):
    return Names(feed_forward=feed_forward(layer.feed_forward), norm=norm(layer.norm))


def key_value(layer):
    p = Names(key=dense(layer.key), controller=dense(layer.query), f_a=feed_forward(layer.network))
    if hasattr(layer, "reconstructer"):
        p.f_r = feed_forward(layer.reconstructer)
    return p


def association(layer):
    p = Names(key=dense(layer.key), residual=layer.residual)
    if layer.residual:
        p.norm, p.block = norm(layer.norm), block(layer.block)
    return p


def transducer(cell):
    return Names(
        E=value(cell.word_embedding.embeddings),
        start=dense(cell.first_state),
        attention=(soft if hasattr(cell.attention, "score") else key_value)(cell.attention),
        lstm=lstm(cell.lstm),
        f_c=dense(cell.classifier),
    )


def anet(cell):
    p = transducer(cell)
    p.encoder, p.second = association(cell.association), soft(cell.second_attention)
    p.projection = dense(cell.projection)
    p.between = block(cell.between_hops) if cell.residual else None
    p.gate = dense(cell.gate) if cell.shortcut else None
    return p


def transformer_block(layer):
    def heads(query, entry, output):
        return Names(qkv=[matrix(query), *np.split(matrix(entry), 2)], W_o=matrix(output))

    return Names(
        words=heads(layer.word_query, layer.word_entry, layer.word_output),
        regions=heads(layer.region_query, layer.region_entry, layer.region_output),
        feed_forward=feed_forward(layer.feed_forward),
        norms=[norm(x) for x in (layer.word_norm, layer.region_norm, layer.inner_norm)],
        distance_bias=value(layer.distance_bias),
    )


def transformer(cell):
    p = cosa_switches(cell)
    p.projection, p.norm = dense(cell.word_projection), norm(cell.norm)
    p.region_norm = norm(cell.region_norm)
    p.blocks = [transformer_block(layer) for layer in cell.blocks]
    if cell.memory or cell.hybrid:
        p.read = p.memory.read if cell.memory else soft(cell.attention)
        p.head, p.W_e = head(cell.ham), matrix(cell.feedback)
    else:
        p.head, p.f = None, dense(cell.classifier)
    return p

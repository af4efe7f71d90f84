""" "Supportive and Self Attentions", equations 1 to 12."""

from types import SimpleNamespace

import numpy as np

from reference.basics import (
    START,
    additive,
    feed_forward,
    join,
    linear,
    lstm,
    norm,
    relu,
    residual_block,
    sigmoid,
    softmax,
    standardise,
)


def key_value(p, h, m):
    keys = [linear(p.key, m_i) for m_i in m]  # 3
    h_k = relu(linear(p.controller, h))  # 4
    e = [h_k @ k / np.sqrt(len(k)) + feed_forward(p.f_a, h_k * k)[0] for k in keys]
    return softmax(np.array(e))  # 5


def support_error(p, z, c):
    return np.mean((z - feed_forward(p.f_r, c)) ** 2)  # 6


def associate(p, m):
    """The self-attended memory, and the self keys."""
    m_s, m_hat = np.array([linear(p.key, m_i) for m_i in m]), []
    for m_i, s_i in zip(m, m_s, strict=True):
        alpha_i = softmax(np.array([s_i @ s_j / np.sqrt(len(s_i)) for s_j in m_s]))  # 9
        x = alpha_i @ m
        m_hat.append(residual_block(p.block, norm(p.norm, m_i + x)) if p.residual else x)
    return np.array(m_hat), m_s


def soft_look(p, h, m):
    alpha = additive(p.attention, h, m)  # 2
    return alpha @ m, alpha


def hard_look(p, h, m):
    alpha = additive(p.attention, h, m)
    return m[np.argmax(alpha)], alpha


def key_value_look(p, h, m):
    alpha = key_value(p.attention, h, m)
    return alpha @ m, alpha


def two_hops(p, h, m):
    m_hat, m_s = associate(p.encoder, m)
    z_1, alpha_1 = soft_look(p, h, m)  # 10
    z = residual_block(p.between, z_1) if p.encoder.residual else z_1
    z_2 = linear(p.projection, additive(p.second, z, m_s) @ m_hat)  # 11
    if p.gate is None:
        return z_2, alpha_1
    beta = sigmoid(linear(p.gate, h))
    return beta * z_2 + (1 - beta) * h, alpha_1  # 12


def transducer(look):
    """The decoder that looks in this way. It yields each step's `P`, `alpha` and `context`."""

    def decode(p, features, words):
        m = np.array([standardise(v) for v in features])
        h, c = np.split(np.tanh(linear(p.start, m.mean(axis=0))), 2)
        for previous in [START, *words[:-1]]:
            z, alpha = look(p, h, m)
            h, c = lstm(p.lstm, join(relu(p.E[previous]), z), h, c)  # 1
            yield SimpleNamespace(P=softmax(linear(p.f_c, h)), alpha=alpha, context=z)

    return decode

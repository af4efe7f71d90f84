"""CoSA-Net, equations 4 to 22."""

from types import SimpleNamespace

import numpy as np

from reference.basics import (
    START,
    additive,
    join,
    linear,
    lstm,
    relu,
    sigmoid,
    softmax,
    standardise,
)


def write(p, m_d, h):
    g_f, g_a = sigmoid(p.W_f @ h), sigmoid(p.W_a @ h)  # 4
    gamma_f, gamma_a = additive(p.forget, h, m_d), additive(p.add, h, m_d)  # 5
    forgotten, added = np.outer(gamma_f, g_f), np.outer(gamma_a, g_a)  # 6
    return m_d * (1 - forgotten) + added  # 7


def glu(p, x):
    value, gate = np.split(linear(p, x), 2)
    return value * sigmoid(gate)


def soft_distribution(p, m_s, h, alpha):
    c = glu(p.sigma, join(alpha @ m_s, h))  # 10
    return softmax(linear(p.f, c))  # 11


def hybrid(p, m_s, h, alpha, y, k, rho):
    """P, beta, and whether the attention was refined."""
    top = np.argsort(-alpha)[:k]
    each = {j: softmax(linear(p.f, glu(p.sigma, join(m_s[j], h)))) for j in top}  # 12, 13
    hard = sum(alpha[j] / alpha[top].sum() * each[j] for j in top)  # 14
    alone = softmax(linear(p.f_h, glu(p.sigma_h, h) if p.sigma_h else h))
    mixed = (soft_distribution(p, m_s, h, alpha) + hard + alone) / 3  # 15
    if sum(each[j][y] for j in top) < rho:
        return mixed, alpha, False
    posterior = np.zeros_like(alpha)
    for j in top:
        posterior[j] = each[j][y] * alpha[j] / sum(each[s][y] * alpha[s] for s in top)  # 16
    return mixed, (alpha + posterior) / 2, True


def embed_regions(p, features):
    return np.array([relu(linear(p.regions, standardise(v))) for v in features])


def one_lstm(p, features, words):
    """Yields each step's `P`, `alpha` and `refined`."""
    m_s = m_d = embed_regions(p, features)
    e = v_bar = m_s.mean(axis=0)
    h = c = np.zeros_like(v_bar)
    for previous, y in zip([START, *words], words, strict=False):
        h, c = lstm(p.lstm, join(e, v_bar, relu(p.E[previous])), h, c)  # 8
        alpha = additive(p.read, h, m_d)  # 9
        if p.hybrid:
            mixed, beta, refined = hybrid(p.head, m_s, h, alpha, y, p.k, p.rho)
        else:
            mixed, refined = soft_distribution(p.head, m_s, h, alpha), False
        e = (beta if p.refine else alpha) @ m_s
        if p.memory:
            m_d = write(p.memory, m_d, h)
        yield SimpleNamespace(P=mixed, alpha=alpha, refined=refined)


def two_lstms(p, features, words):
    """Up-Down (section 4.4). Yields as `one_lstm` does."""
    m_s = m_d = embed_regions(p, features)
    e = v_bar = m_s.mean(axis=0)
    h_1 = c_1 = h_2 = c_2 = np.zeros_like(v_bar)
    for previous, y in zip([START, *words], words, strict=False):
        x = join(h_2, e if p.hybrid else [], v_bar, relu(p.E[previous]))  # 17
        h_1, c_1 = lstm(p.lstm, x, h_1, c_1)
        alpha = additive(p.read, h_1, m_d)
        h_2, c_2 = lstm(p.second_lstm, join(h_1, alpha @ m_s), h_2, c_2)  # 18
        if p.hybrid:
            mixed, beta, refined = hybrid(p.head, m_s, h_2, alpha, y, p.k, p.rho)  # 19
        else:
            mixed, refined = softmax(linear(p.f, h_2)), False
        e = (beta if p.refine else alpha) @ m_s
        if p.memory:
            m_d = write(p.memory, m_d, h_2)  # 20 to 22
        yield SimpleNamespace(P=mixed, alpha=alpha, refined=refined)

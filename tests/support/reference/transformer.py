"""A Transformer decoder with no cache, and CoSA-Net's equations 9 to 16 on its outputs."""

from types import SimpleNamespace

import numpy as np

from reference.basics import START, additive, feed_forward, linear, norm, relu, softmax
from reference.cosa_net import embed_regions, hybrid, soft_distribution, write


def attend(p, heads, query, inputs, bias):
    """The output, and the heads' mean weights. `bias` is [inputs, heads]."""
    sums, weights = [], []
    for head, matrices in enumerate(zip(*(np.split(W, heads) for W in p.qkv), strict=True)):
        q, keys, values = matrices[0] @ query, inputs @ matrices[1].T, inputs @ matrices[2].T
        weights.append(softmax(keys @ q / np.sqrt(len(q)) + bias[:, head]))
        sums.append(weights[-1] @ values)
    return p.W_o @ np.concatenate(sums), np.mean(weights, axis=0)


def block(p, xs, regions):
    """Yields each word's output, and its attention to the regions."""
    window, heads = p.distance_bias.shape
    normal = np.array([norm(p.norms[0], x) for x in xs])
    for t, x in enumerate(xs):
        seen = np.arange(max(0, t - window + 1), t + 1)
        x = x + attend(p.words, heads, normal[t], normal[seen], p.distance_bias[t - seen])[0]
        more, alpha = attend(p.regions, heads, norm(p.norms[1], x), regions, np.zeros((1, heads)))
        yield x + more + feed_forward(p.feed_forward, norm(p.norms[2], x + more)), alpha


def decode(p, features, words):
    """Yields each step's `P`, `alpha` and `refined`."""
    m_s = m_d = np.array([norm(p.region_norm, v) for v in embed_regions(p, features)])
    embeddings = np.sqrt(p.E.shape[1]) * relu(p.E)
    xs = [linear(p.projection, embeddings[word]) for word in [START, *words[:-1]]]
    for each in p.blocks:
        xs, alphas = zip(*block(each, xs, m_s), strict=True)
    e = m_s.mean(axis=0)
    for x, alpha, y in zip(xs, alphas, words, strict=True):
        h, refined = norm(p.norm, x), False
        if p.head is None:
            yield SimpleNamespace(P=softmax(linear(p.f, h)), alpha=alpha, refined=refined)
            continue
        h = h + p.W_e @ e
        beta = alpha = additive(p.read, h, m_d)
        if p.hybrid:
            mixed, beta, refined = hybrid(p.head, m_s, h, alpha, y, p.k, p.rho)
        else:
            mixed = soft_distribution(p.head, m_s, h, alpha)
        e = (beta if p.refine else alpha) @ m_s
        if p.memory:
            m_d = write(p.memory, m_d, h)
        yield SimpleNamespace(P=mixed, alpha=alpha, refined=refined)

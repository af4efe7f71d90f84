"""`cosa-full`: the parts of both papers in one decoder."""

from types import SimpleNamespace

import numpy as np

from reference.basics import START, join, lstm, relu
from reference.cosa_net import embed_regions, hybrid, write
from reference.supportive import associate, key_value


def decode(p, features, words):
    m_s = m_d = associate(p.encoder, embed_regions(p, features))[0]
    e = v_bar = m_s.mean(axis=0)
    h = c = np.zeros_like(v_bar)
    for previous, y in zip([START, *words], words, strict=False):
        h, c = lstm(p.lstm, join(e, v_bar, relu(p.E[previous])), h, c)
        alpha = key_value(p.attention, h, m_d)
        mixed, beta, _ = hybrid(p.head, m_s, h, alpha, y, p.k, p.rho)
        e, m_d = beta @ m_s, write(p.memory, m_d, h)
        yield SimpleNamespace(P=mixed, alpha=alpha, context=alpha @ m_s)

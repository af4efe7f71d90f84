import numpy as np

START = 1


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def relu(x):
    return np.maximum(x, 0)


def softmax(x):
    return np.exp(x - np.max(x)) / np.exp(x - np.max(x)).sum()


def join(*vectors):
    return np.concatenate(vectors)


def linear(p, x):
    return p.W @ x + p.b


def standardise(x, epsilon=1e-6):
    x = x.astype("float64")
    return (x - x.mean()) / np.sqrt(x.var() + epsilon)


def additive(p, query, memory):
    """softmax_i(w . tanh(W_h query + W_m memory_i))"""
    return softmax(np.array([p.w @ np.tanh(p.W_h @ query + p.W_m @ m) for m in memory]))


def lstm(p, x, h, c):
    i, f, g, o = np.split(p.W_x @ x + p.W_h @ h + p.b, 4)
    c = sigmoid(f + 1) * c + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(c), c


def feed_forward(p, x):
    return linear(p.outer, relu(linear(p.inner, x)))


def norm(p, x):
    return p.gain * standardise(x) + p.bias


def residual_block(p, x):
    return norm(p.norm, x + feed_forward(p.feed_forward, x))

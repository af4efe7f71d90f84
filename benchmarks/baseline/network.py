"""Equations 4 to 16, batched over captions."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.workload import DROPOUT, PAD, START, Size


class Image(NamedTuple):
    regions: Tensor
    mean: Tensor


class State(NamedTuple):
    hidden: Tensor
    cell: Tensor
    attended: Tensor
    memory: Tensor


class Prediction(NamedTuple):
    words: Tensor  # P, [batch, vocabulary]
    each: Tensor  # P_j, [batch, k, vocabulary]
    alpha: Tensor
    top: Tensor


class Attention(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.query = nn.Linear(size.units, size.attention_units, bias=False)
        self.key = nn.Linear(size.units, size.attention_units, bias=False)
        self.score = nn.Linear(size.attention_units, 1, bias=False)

    def forward(self, hidden: Tensor, memory: Tensor) -> Tensor:
        scores: Tensor = self.score(torch.tanh(self.key(memory) + self.query(hidden)[:, None]))
        return scores.squeeze(-1).softmax(-1, dtype=torch.float32)


class CoSANet(nn.Module):
    """For images that all have the same number of regions, so it spends nothing on masks."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        units, self.size = size.units, size
        self.words = nn.Embedding(size.vocabulary, units)
        self.regions = nn.Linear(size.width, units)
        self.lstm = nn.LSTMCell(3 * units, units)
        self.forget, self.add, self.read = Attention(size), Attention(size), Attention(size)
        self.gates = nn.Linear(units, 2 * units, bias=False)
        self.sigma = nn.Linear(2 * units, 2 * units)
        self.classifier = nn.Linear(units, size.vocabulary)
        self.dropout = nn.Dropout(DROPOUT)

    def start(self, features: Tensor, image: Tensor) -> tuple[Image, State]:
        """Embed each image once, then repeat it for its captions."""
        features = functional.layer_norm(features.float(), features.shape[-1:], eps=1e-6)
        regions = self.dropout(self.regions(features).relu()).float()[image]
        mean = regions.mean(1)
        zeros = torch.zeros_like(mean)
        return Image(regions, mean), State(zeros, zeros, mean, regions)

    def predict(self, image: Image, state: State, previous: Tensor) -> tuple[Prediction, State]:
        word = self.dropout(self.words(previous).relu())
        inputs = torch.cat([state.attended, word, image.mean], -1)
        hidden, cell = self.lstm(inputs, (state.hidden, state.cell))  # 8
        alpha = self.read(hidden, state.memory)  # 9
        weights, top = alpha.topk(self.size.k)
        rows = torch.arange(len(top), device=top.device)[:, None]
        seen = torch.cat([alpha[:, None] @ image.regions, image.regions[rows, top]], 1)
        joined = torch.cat([seen, hidden[:, None].expand_as(seen)], -1)
        heads = torch.cat([functional.glu(self.sigma(joined)), hidden[:, None]], 1)  # 10, 12
        each = self.classifier(self.dropout(heads)).softmax(-1, dtype=torch.float32)  # 11, 13
        shares = functional.pad(weights / weights.sum(-1, keepdim=True), (1, 1), value=1.0) / 3
        words = (shares[:, None] @ each).squeeze(1).float()  # 14, 15
        memory = self.write(state.memory, hidden)
        prediction = Prediction(words, each[:, 1:-1], alpha, top)
        return prediction, State(hidden, cell, state.attended, memory)

    def write(self, memory: Tensor, hidden: Tensor) -> Tensor:
        forget_gate, add_gate = self.gates(hidden).sigmoid()[:, None].chunk(2, -1)  # 4
        forgotten = self.forget(hidden, memory)[..., None] * forget_gate  # 5, 6
        added = self.add(hidden, memory)[..., None] * add_gate
        written: Tensor = memory * (1 - forgotten) + added  # 7
        return written

    def attend(self, image: Image, alpha: Tensor, top: Tensor, likelihood: Tensor) -> Tensor:
        """The regions under beta, given each selected one's `likelihood` of the word."""
        joint = likelihood * alpha.gather(1, top)
        posterior = joint / joint.sum(-1, keepdim=True).clamp_min(1e-30)  # 16
        refined = (alpha + torch.zeros_like(alpha).scatter(1, top, posterior)) / 2
        beta = torch.where(likelihood.sum(-1, keepdim=True) < self.size.threshold, alpha, refined)
        return (beta[:, None] @ image.regions).squeeze(1)

    def forward(self, features: Tensor, words: Tensor, image_of: Tensor) -> Tensor:
        """The mean cross-entropy of a word."""
        image, state = self.start(features, image_of)
        rows = torch.arange(len(words), device=words.device)
        previous, probabilities = torch.full_like(rows, START), []
        for word in words.T:
            out, state = self.predict(image, state, previous)
            probabilities.append(out.words[rows, word])
            attended = self.attend(image, out.alpha, out.top, out.each[rows, :, word])
            state, previous = state._replace(attended=attended), word
        real = words != PAD
        return -(torch.stack(probabilities, 1).clamp_min(1e-30).log() * real).sum() / real.sum()

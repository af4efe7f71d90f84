"""Equations 4 to 16, with no product made twice and none made for padding."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.baseline.linear import LoopLinear
from benchmarks.workload import DROPOUT, PAD, START, Size

# It speeds up the work on the memory. The LSTM's gates and the loss run slower compiled.
fused = torch.compile(dynamic=True)


class Image(NamedTuple):
    """What no word changes. A row serves one caption, or all the beams of an image."""

    regions: Tensor
    prepared: Tensor  # The regions' half of the gated unit.


class State(NamedTuple):
    hidden: Tensor
    cell: Tensor
    attended: Tensor
    memory: Tensor


class Prediction(NamedTuple):
    logits: Tensor  # [batch, k + 2, vocabulary]
    shares: Tensor  # [batch, k + 2]
    alpha: Tensor
    top: Tensor


def lstm(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 8."""
    enter, forget, candidate, leave = gates.float().chunk(4, -1)
    cell = forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
    return leave.sigmoid() * cell.tanh(), cell


@fused
def attentions(keys: Tensor, queries: Tensor, scores: Tensor) -> Tensor:
    """Eq. 5 and 9 at once: [batch, 3, regions]. `scores` is [3, attention_units]."""
    each = (keys + queries[:, None]).tanh_().flatten(0, 1) @ torch.block_diag(*scores).T
    return each.unflatten(0, keys.shape[:2]).transpose(1, 2).softmax(-1, dtype=torch.float32)


@fused
def written(memory: Tensor, forget: Tensor, add: Tensor, gates: Tensor) -> Tensor:
    """Eq. 4, 6 and 7."""
    forget_gate, add_gate = gates.float().sigmoid()[:, None].chunk(2, -1)
    kept = torch.addcmul(memory, memory * forget_gate, forget[..., None], value=-1)
    return kept.addcmul_(add[..., None], add_gate)


def log_likelihoods(logits: Tensor, words: Tensor) -> Tensor:
    """Each head's, of its row's word: [batch, k + 2]."""
    targets = words.repeat_interleave(logits.shape[1])
    losses = functional.cross_entropy(logits.flatten(0, 1), targets, reduction="none")
    return -losses.view(logits.shape[:2])


def weighted(weights: Tensor, table: Tensor) -> Tensor:
    """[batch, ..., regions] times [images, regions, width], with no copy of it for each beam."""
    sums = weights.reshape(len(table), -1, table.shape[1]) @ table
    return sums.view(*weights.shape[:-1], -1)


class CoSANet(nn.Module):
    """For images that all have the same number of regions, so it spends nothing on masks."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        units, attention, self.size = size.units, size.attention_units, size
        self.words = nn.Embedding(size.vocabulary, units)
        self.regions = nn.Linear(size.width, units)
        self.mean_gates = nn.Linear(units, 4 * units)
        self.word_gates = nn.Linear(units, 4 * units, bias=False)
        self.gates = LoopLinear(2 * units, 4 * units, bias=False)
        self.keys = LoopLinear(units, 3 * attention, bias=False)
        self.scores = nn.Parameter(torch.randn(3, attention) / attention**0.5)
        # The three queries, the memory's two gates, and the state's half of the gated unit.
        self.widths = [3 * attention, 2 * units, 2 * units]
        self.of_hidden = LoopLinear(units, sum(self.widths), bias=False)
        self.region_half = nn.Linear(units, 2 * units)
        self.classifier = LoopLinear(units, size.vocabulary)
        self.dropout = nn.Dropout(DROPOUT)

    def start(self, features: Tensor) -> tuple[Image, State, Tensor]:
        """Once an image. The last is the mean region's share of the LSTM's gates."""
        features = functional.layer_norm(features.float(), features.shape[-1:], eps=1e-6)
        regions = self.dropout(self.regions(features).relu()).float()
        mean = regions.mean(1)
        zeros = torch.zeros_like(mean)
        image = Image(regions, self.region_half(regions))
        return image, State(zeros, zeros, mean, regions), self.mean_gates(mean)

    def embed(self, words: Tensor) -> Tensor:
        """The words' share of the LSTM's gates."""
        return self.word_gates(self.dropout(self.words(words).relu()))

    def predict(self, image: Image, state: State, offset: Tensor) -> tuple[Prediction, State]:
        gates = self.gates(torch.cat([state.attended, state.hidden], -1)) + offset
        hidden, cell = lstm(gates, state.cell)
        queries, memory_gates, half = self.of_hidden(hidden).split(self.widths, -1)
        forget, add, alpha = attentions(self.keys(state.memory), queries, self.scores).unbind(1)
        weights, top = alpha.topk(self.size.k)
        rows = torch.cat([alpha[:, None], functional.one_hot(top, alpha.shape[1]).float()], 1)
        contexts = functional.glu(weighted(rows, image.prepared) + half[:, None])  # 10, 12
        logits = self.classifier(self.dropout(torch.cat([contexts, hidden[:, None]], 1)))  # 11, 13
        shares = functional.pad(weights / weights.sum(-1, keepdim=True), (1, 1), value=1.0) / 3
        memory = written(state.memory, forget, add, memory_gates)
        return Prediction(logits, shares, alpha, top), State(hidden, cell, state.attended, memory)

    def attend(self, image: Image, alpha: Tensor, top: Tensor, likelihood: Tensor) -> Tensor:
        """The regions under beta, given each selected one's `likelihood` of the word."""
        joint = likelihood * alpha.gather(1, top)
        posterior = joint / joint.sum(-1, keepdim=True).clamp_min(1e-30)  # 16
        refined = alpha.scatter_add(1, top, posterior) / 2
        beta = torch.where(likelihood.sum(-1, keepdim=True) < self.size.threshold, alpha, refined)
        return weighted(beta, image.regions).float()

    def forward(self, features: Tensor, words: Tensor, image_of: Tensor) -> Tensor:
        """The mean cross-entropy of a word. Captions leave the batch as they end."""
        order = (words != PAD).sum(1).argsort(descending=True)
        words, image_of = words[order].T, image_of[order]
        real = words != PAD
        counts = [count for count in real.sum(1).tolist() if count]
        image, state, mean_gates = self.start(features)
        image = Image(*(x.index_select(0, image_of) for x in image))
        state = State(*(x.index_select(0, image_of) for x in state))
        previous = functional.pad(words[:-1], (0, 0, 1, 0), value=START)
        offsets = self.embed(previous[real]) + mean_gates[image_of.expand_as(words)[real]]
        losses = []
        for word, offset in zip(words[real].split(counts), offsets.split(counts), strict=True):
            if len(word) < len(state.hidden):
                image = Image(*(x[: len(word)] for x in image))
                state = State(*(x[: len(word)] for x in state))
            out, state = self.predict(image, state, offset)
            each = log_likelihoods(out.logits, word)
            losses.append(-(each + out.shares.log()).logsumexp(-1))  # 14, 15
            attended = self.attend(image, out.alpha, out.top, each[:, 1:-1].exp())
            state = state._replace(attended=attended)
        return torch.cat(losses).mean()

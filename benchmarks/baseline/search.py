"""Beam search, batched across images. An image's beams share its constants."""

import torch
from torch import Tensor

from benchmarks.baseline.network import CoSANet, State
from benchmarks.workload import END, FIRST_WORD, PAD, START


@torch.inference_mode()
def beam_search(model: CoSANet, features: Tensor, beam: int, steps: int) -> Tensor:
    """Each image's likeliest finished caption, else its likeliest cut off: [images, steps]."""
    count, device = len(features), features.device
    images = torch.arange(count, device=device)
    image, state, mean_gates = model.start(features)
    # The beams of an image start alike, so the first step has one of each.
    scores = torch.zeros((count, 1), device=device)
    words = torch.full((count, steps), PAD, device=device)
    ids = torch.full((count,), START, device=device)
    best_scores, best = torch.full((count,), -torch.inf, device=device), words.clone()
    for step in range(steps):
        width = scores.shape[1]
        offset = model.embed(ids).unflatten(0, (count, width)) + mean_gates[:, None]
        out, state = model.predict(image, state, offset.flatten(0, 1))
        each = out.logits.softmax(-1, dtype=torch.float32)
        log_probs = (out.shares[:, None] @ each).squeeze(1).log_()  # 14, 15
        ending = log_probs[:, END].clone()
        log_probs[:, :FIRST_WORD] = -torch.inf
        if step:
            ended = (ids == END) | (ids == PAD)
            log_probs[:, END] = ending
            log_probs.masked_fill_(ended[:, None], -torch.inf)
            log_probs[:, PAD].masked_fill_(ended, 0)
        scores, places = log_probs.add_(scores.view(-1, 1)).view(count, -1).topk(beam)
        parents = (images[:, None] * width + places // log_probs.shape[1]).flatten()
        ids, words = (places % log_probs.shape[1]).flatten(), words[parents]
        words[:, step] = ids
        newest, place = scores.masked_fill(ids.view(count, beam) != END, -torch.inf).max(1)
        best = torch.where((newest > best_scores)[:, None], words[images * beam + place], best)
        best_scores = torch.maximum(newest, best_scores)
        likelihood = each[parents, 1:-1, ids]
        attended = model.attend(image, out.alpha[parents], out.top[parents], likelihood)
        hidden, cell, _, memory = (x.index_select(0, parents) for x in state)
        state = State(hidden, cell, attended, memory)
    return torch.where(best_scores.isfinite()[:, None], best, words[::beam])

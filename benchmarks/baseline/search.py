"""Beam search, batched across images."""

import torch
from torch import Tensor

from benchmarks.baseline.network import CoSANet, State
from benchmarks.workload import END, FIRST_WORD, PAD, START


@torch.inference_mode()
def beam_search(model: CoSANet, features: Tensor, beam: int, steps: int) -> Tensor:
    """Each image's likeliest finished caption, else its likeliest cut off: [images, steps]."""
    count, device = len(features), features.device
    images = torch.arange(count, device=device)
    image, state = model.start(features, images.repeat_interleave(beam))
    scores = torch.full((count, beam), -torch.inf, device=device)
    scores[:, 0] = 0
    words = torch.full((count * beam, steps), PAD, device=device)
    ids = torch.full((count * beam,), START, device=device)
    best_scores, best = torch.full((count,), -torch.inf, device=device), words[::beam].clone()
    for step in range(steps):
        out, state = model.predict(image, state, ids)
        log_probs = out.words.log()
        ending = log_probs[:, END].clone()
        log_probs[:, :FIRST_WORD] = -torch.inf
        if step:
            ended = (ids == END) | (ids == PAD)
            log_probs[:, END] = ending
            log_probs.masked_fill_(ended[:, None], -torch.inf)
            log_probs[:, PAD].masked_fill_(ended, 0)
        scores, places = (scores.view(-1, 1) + log_probs).view(count, -1).topk(beam)
        parents = (images[:, None] * beam + places // log_probs.shape[1]).flatten()
        ids, words = (places % log_probs.shape[1]).flatten(), words[parents]
        words[:, step] = ids
        newest, place = scores.masked_fill(ids.view(count, beam) != END, -torch.inf).max(1)
        best = torch.where((newest > best_scores)[:, None], words[images * beam + place], best)
        best_scores = torch.maximum(newest, best_scores)
        likelihood = out.each[parents, :, ids]
        attended = model.attend(image, out.alpha[parents], out.top[parents], likelihood)
        state = State(state.hidden[parents], state.cell[parents], attended, state.memory[parents])
    return torch.where(best_scores.isfinite()[:, None], best, words[::beam])

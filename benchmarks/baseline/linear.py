"""A dense layer for use at every word."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class _AddsInPlace(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(rows)
        context.weight = weight
        return functional.linear(rows, weight, bias)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, None, Tensor | None]:
        (rows,), weight = context.saved_tensors, context.weight
        if weight.grad is None:
            weight.grad = upstream.T @ rows
        else:
            weight.grad.addmm_(upstream.T, rows)
        return upstream @ weight, None, upstream.sum(0) if context.needs_input_grad[2] else None


class LoopLinear(nn.Linear):
    """In float32, the product itself adds each word's share to the weight's gradient.

    Autograd would make a matrix of that size for every word, and then add it.
    """

    def forward(self, inputs: Tensor) -> Tensor:
        if not torch.is_grad_enabled() or torch.is_autocast_enabled(inputs.device.type):
            return functional.linear(inputs, self.weight, self.bias)
        outputs = _AddsInPlace.apply(inputs.flatten(0, -2), self.weight, self.bias)
        return outputs.unflatten(0, inputs.shape[:-1])

"""CoSA-Net's static-dynamic memory (section 4.2)."""

from typing import Any, NamedTuple

from keras import ops

from cosa_keras.arguments import check_count, check_flag
from cosa_keras.errors import CosaError
from cosa_keras.layers.additive_score import AdditiveScore
from cosa_keras.layers.base import Layer, built, register
from cosa_keras.layers.checks import check_regions_and_hidden, check_shape
from cosa_keras.layers.numerics import Shape, Tensor, weighted_sum, zero_padding


class MemoryKeys(NamedTuple):
    """The dynamic memory's projections for eq. 5 and 9, each [batch, regions, attention_units]."""

    forget: Tensor
    add: Tensor
    read: Tensor | None = None


def outer(weights: Tensor, gate: Tensor) -> Tensor:
    return ops.expand_dims(weights, 2) * ops.expand_dims(gate, 1)


@register
class StaticDynamicMemory(Layer):
    """Attention that remembers where it has looked (CoSA-Net eq. 4-7 and 9).

    The static memory is the regions. The dynamic memory `m` starts as a copy of them. Each step
    scores the dynamic memory, sums the static one, and then writes to the dynamic one:

        alpha   = softmax_i(w . tanh(W h + U m_i))                            (9)
        context = sum_i alpha_i regions_i
        g_f, g_a         = sigmoid(W_f h), sigmoid(W_a h)                     (4)
        gamma_f, gamma_a = two more attentions of the form of alpha           (5)
        m_i <- m_i * (1 - gamma_f,i g_f) + gamma_a,i g_a                      (6, 7)

    Args:
        attention_units: Width of the three attentions, the paper's D_a and D_u.
        readable: False leaves out eq. 9, for a model that scores the memory in its own way
            and uses only `keys` and `write`.

    Call arguments:
        regions: [batch, regions, width].
        hidden: [batch, hidden_width], the decoder's state.
        memory: The last step's dynamic memory; None at the first step.
        regions_mask: Boolean [batch, regions], False for padding. Keras passes it on from a
            `Masking` layer.

    Returns:
        `context` [batch, width], `alpha` [batch, regions], and the next `memory`, all in
        float32 under mixed precision: bfloat16 would round a write away.

    Example:
        >>> import numpy as np
        >>> layer = StaticDynamicMemory(attention_units=16)
        >>> regions, hidden = np.ones((2, 5, 8), "float32"), np.ones((2, 4), "float32")
        >>> context, alpha, memory = layer(regions, hidden)
        >>> context, alpha, memory = layer(regions, hidden, memory)
        >>> [tuple(x.shape) for x in (context, alpha, memory)]
        [(2, 8), (2, 5), (2, 5, 8)]
    """

    def __init__(self, attention_units: int = 512, readable: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.attention_units = check_count("attention_units", attention_units)
        self.readable = check_flag("readable", readable)

    def build(self, regions_shape: Shape, hidden_shape: Shape) -> None:
        check_regions_and_hidden(regions_shape, hidden_shape)
        self.width, self.hidden_width = regions_shape[-1] or 0, hidden_shape[-1]
        self.key_count = 3 if self.readable else 2
        self.key = self.linear(self.key_count * self.attention_units, "key", use_bias=False)
        self.key.build(regions_shape)
        self.gates = self.linear(2 * self.width, "gates", use_bias=False)
        self.gates.build(hidden_shape)
        self.forget_attention = self._attention("forget_attention", hidden_shape)
        self.add_attention = self._attention("add_attention", hidden_shape)
        if self.readable:
            self.read_attention = self._attention("read_attention", hidden_shape)

    def _attention(self, name: str, hidden_shape: Shape) -> AdditiveScore:
        return built(AdditiveScore(self.attention_units, **self.part(name)), hidden_shape)

    def keys(self, memory: Tensor) -> MemoryKeys:
        """Eq. 5 and 9 all project the same memory, so their matrices stand side by side."""
        return MemoryKeys(*ops.split(self.key(memory), self.key_count, axis=-1))

    def read(self, keys: MemoryKeys, hidden: Tensor, mask: Tensor | None) -> Tensor:
        """log alpha (eq. 9)."""
        return self.read_attention(hidden, keys.read, mask)

    def write(
        self, memory: Tensor, keys: MemoryKeys, hidden: Tensor, mask: Tensor | None
    ) -> Tensor:
        """Record what the decoder just used (eq. 4-7)."""
        forget_gate, add_gate = ops.split(ops.sigmoid(self.gates(hidden)), 2, axis=-1)
        forget = outer(ops.exp(self.forget_attention(hidden, keys.forget, mask)), forget_gate)
        add = outer(ops.exp(self.add_attention(hidden, keys.add, mask)), add_gate)
        return memory * (1 - forget) + add

    def call(
        self,
        regions: Tensor,
        hidden: Tensor,
        memory: Tensor | None = None,
        regions_mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        if not self.readable:
            raise CosaError("With `readable=False` there is no alpha: use `keys` and `write`.")
        self._check(regions, hidden, memory, regions_mask)
        regions = zero_padding(self._wide(regions), regions_mask)
        memory = regions if memory is None else zero_padding(self._wide(memory), regions_mask)
        keys = self.keys(memory)
        alpha = ops.exp(self.read(keys, hidden, regions_mask))
        return weighted_sum(alpha, regions), alpha, self.write(memory, keys, hidden, regions_mask)

    def _check(self, regions: Tensor, hidden: Tensor, memory: Tensor, mask: Tensor) -> None:
        check_regions_and_hidden(regions.shape, hidden.shape, mask, self.width, self.hidden_width)
        batch, count, _ = regions.shape
        if memory is not None:
            check_shape("memory", memory.shape, batch=batch, regions=count, width=self.width)

    def compute_mask(self, inputs: Any, previous_mask: Any) -> tuple[None, None, Any]:
        return None, None, previous_mask

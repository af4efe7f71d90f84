"""What the papers' cells share beyond the contract."""

from typing import Any

import keras

from cosa_keras.arguments import check_count
from cosa_keras.cells.cell import Cell


class AttendingCell(Cell):
    """A cell whose attentions are `attention_units` wide: half of `units` by default."""

    def __init__(
        self,
        vocabulary_size: int,
        units: int = 256,
        *,
        attention_units: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary_size, units, **kwargs)
        self.attention_units = check_count(
            "attention_units", -(-self.units // 2) if attention_units is None else attention_units
        )

    def _start_by_zipf(self, bias: keras.Variable) -> None:
        """Set a classifier's bias by Zipf's law: a vocabulary lists its commonest words first.

        From zero, a deep cell spends its first few hundred steps on how common each word is.
        """
        ranks = keras.ops.arange(1, self.vocabulary_size + 1, dtype=self._wide_dtype)
        bias.assign(-keras.ops.log(ranks))

"""What the papers' cells share beyond the contract."""

from typing import Any

from cosa_keras.cells.cell import Cell
from cosa_keras.layers.checks import check_count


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

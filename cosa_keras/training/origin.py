"""Starting a run from a trained model."""

from typing import Any

from cosa_keras.cells.attending import AttendingCell
from cosa_keras.errors import CosaError, first_few
from cosa_keras.models.caption_model import CaptionModel


def sizes_of(origin: CaptionModel) -> dict[str, Any]:
    """The recipe's settings that its weights decide."""
    encoder, config = origin.encoder, origin.cell.get_config()
    widths = (name for name in AttendingCell.arguments() if name.endswith("units"))
    return {
        "encoder": encoder.folder or encoder.name,
        "grid": encoder.grid,
        "cell": {name: config[name] for name in widths if name in config},
    }


def check_origin(origin: CaptionModel, model: CaptionModel) -> None:
    origin.encoder.require(model.encoder, "The recipe's encoder")
    had, wanted = type(origin.cell), type(model.cell)
    if had is not wanted:
        raise CosaError(
            f"The model of --from has a {had.__name__}, and the recipe a {wanted.__name__}. "
            "Name the recipe that it was trained with."
        )
    if [w.shape for w in origin.weights] != [w.shape for w in model.weights]:
        old, new = origin.cell.get_config(), model.cell.get_config()
        changed = [
            f"cell.{k} is {old[k]}, not {new[k]}" for k in had.arguments() if old[k] != new[k]
        ]
        raise CosaError(
            f"The weights of --from don't fit the recipe: its {first_few(changed, separator='; ')}."
        )

"""Reading version 1 of the run folder, which went by position: of weights, and of rows."""

from collections.abc import Collection
from pathlib import Path

from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.files import read_json
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.weights import digest, named_weights
from cosa_keras.training.recipes.reading import Request, overlaid
from cosa_keras.training.recipes.schema import Settings
from cosa_keras.training.runs.fingerprint import described, photo_of

# The order in which that version made the parts of a cell, and the parts of those. It is fixed.
_FIRST = "steps_taken feature_mean feature_scale baseline word_embedding"
_OF_COSA = "region_embedding mean_gates lstm association attention sdm language_lstm ham classifier"
_OF_SAT = (
    "first_state attention lstm classifier association second_attention projection "
    "between_hops gate"
)
_WITHIN = (
    "key gates query forget_attention add_attention read_attention score network reconstructer "
    "feed_forward norm block region_half hidden_half classifier inner outer "
    "embeddings kernel bias gamma beta"
)
BUNDLED = Path(__file__).with_name("version_1_bundled.json")  # Its config, by its weights' digest.
_LOSS_SCALE = ("iteration", "learning_rate", "step_counter", "dynamic_scale")


def array_names(names: Collection[str]) -> dict[str, str]:
    """For each name in a state, the array that held it."""
    weights = _in_order([x.removeprefix("model/") for x in names if x.startswith("model/")])
    slots = [f"average/{weight}" for weight in weights]
    slots += [f"{kind}/{weight}" for weight in weights for kind in ("momentum", "velocity")]
    groups = {
        "model": [f"model/{weight}" for weight in weights],
        "optimizer": ["optimizer/iteration", *(slot for slot in slots if slot in names)],
        "loss_scale": [f"loss_scale/{name}" for name in _LOSS_SCALE],
    }
    return {name: f"{key}_{n}" for key, group in groups.items() for n, name in enumerate(group)}


def settings_of(request: Request) -> Settings:
    """It did not note which settings were the user's, so take the bundled recipes as they were."""
    then = read_json(Path(__file__).with_suffix(".json"))
    if not then.keys() >= set(request.bundled):
        return request.settings
    own = {key: x for key, x in request.settings.items() if key in request.own}
    return overlaid(*(then[name] for name in request.bundled), own)


def bundled_model(digest: str) -> CaptionModel | None:
    """The words and shape of that version's bundled model, if `digest` is of its weights.

    A run that was stopped in its first epoch holds its weights, but nothing else of its model.
    """
    config = read_json(BUNDLED).get(digest)
    return config and CaptionModel.from_config(config)


def weights_digest(model: CaptionModel) -> str:
    weights = named_weights(model)
    try:
        return digest(weights[name] for name in _in_order(weights))
    except ValueError:  # A teacher of the user's own cell, whose order is theirs to keep.
        return digest(model.weights)


def fingerprint(features: FeatureSet) -> str:
    return described(features, ((photo_of(features, x), x.captions) for x in features.data))


def mark_events(logs: Path, suffix: str) -> None:
    """Its event files had no suffix. The one that may need rewinding holds the recipe's keys."""
    for file in logs.glob("events.out.tfevents.*.v2"):
        if b"scheduled_sampling.increase" in file.read_bytes():
            file.rename(f"{file}{suffix}")


def _in_order(names: Collection[str]) -> list[str]:
    of_cosa = "cell/region_embedding/kernel" in names
    parts, within = f"{_FIRST} {_OF_COSA if of_cosa else _OF_SAT}".split(), _WITHIN.split()

    def place(name: str) -> list[int]:
        part, *rest = name.removeprefix("cell/").split("/")
        return [parts.index(part), *map(within.index, rest)]

    return sorted(names, key=place)

"""`train`: read the data, settle the run, check both, extract, and fit."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.annotations.object_files import read_object_words
from cosa_keras.backend import start_tensorflow
from cosa_keras.encoders.identity import IMPORTED
from cosa_keras.features.importers.storing import imported_store
from cosa_keras.features.screening import screen
from cosa_keras.files import PathLike
from cosa_keras.hardware import announce_gpu
from cosa_keras.training.inputs import read_inputs
from cosa_keras.training.recipes.reading import read_request

if TYPE_CHECKING:
    import keras

    from cosa_keras.encoders.encoder import Encoder

log = logging.getLogger(__name__)


def train(
    recipe: PathLike,
    data: "PathLike | Dataset | None",
    out: PathLike,
    *,
    settings: Mapping[str, Any] | Sequence[str] = (),
    start: PathLike | None = None,
    text: PathLike | Sequence[PathLike] = (),
    encoder: "PathLike | Encoder | None" = None,
    callbacks: "Sequence[keras.callbacks.Callback]" = (),
    objects: PathLike | None = None,
    imports: Sequence[str] = (),
    features: PathLike | Sequence[PathLike] = (),
    match: str | None = None,
    cache: PathLike | None = None,
    skip_bad: bool = False,
    float32: bool = False,
    **layout: Any,
) -> Path:
    """Train a recipe into a run folder, or resume the run there. Returns the best model's file.

    Args:
        recipe: A bundled name such as `cosa`, or a YAML file.
        data: What `load_data` takes, or what it gives. With `text` it may be None.
        out: The run folder.
        settings: Changes to the recipe, as `{"epochs": 2, "cell.type": Mine}` or `["epochs=2"]`.
        start: A model to start from, as `--from`.
        text: Files of captions that have no photos, as `--text`.
        encoder: In place of the recipe's: what `load_encoder` takes, or an `Encoder`.
        callbacks: For `fit`, in both stages. They come last, so an epoch's logs have `val_loss`
            and `val_CIDEr-D`. One that stops training ends this call; the next one resumes.
        objects: A file of objects' words, with which validation also counts invented ones.
        imports: Modules to import first, as `--import`.
        features, match: As for `import_features`, in place of photos.
        cache, skip_bad, float32: As for `extract`. A run that began with `float32` keeps to it.
        **layout: Those of `load_data`.
    """
    request = read_request(os.fspath(recipe), settings)
    loaded, sentences = read_inputs(data, _paths(text), cache, layout)
    watched = None if objects is None else read_object_words(objects)
    start_tensorflow()
    from cosa_keras.encoders.backbones import BACKBONES
    from cosa_keras.encoders.encoder import Encoder, ImportedEncoder
    from cosa_keras.encoders.text_tower import require_text_tower
    from cosa_keras.features.extraction import encoder_of
    from cosa_keras.training.distribution import Team
    from cosa_keras.training.job import Job
    from cosa_keras.training.plan import make_plan
    from cosa_keras.training.runs.folder import RunFolder

    team = Team()
    start_tensorflow(imports)  # Workers can't connect once a module has made a tensor.
    announce_gpu()
    if encoder is not None:
        name = encoder.name if isinstance(encoder, Encoder) else os.fspath(encoder)
        request = request.changing(encoder=name)
    plan = make_plan(request, start, RunFolder(Path(out), team.is_chief), float32)
    if plan.begun:
        plan.begun.check_flag("--text", bool(sentences))
    if sentences and not features and plan.recipe.encoder in BACKBONES:  # Before it is downloaded.
        require_text_tower(plan.recipe.encoder)
    team.enlist(plan.recipe.batch_size)
    name, like = plan.recipe.encoder, plan.encoder
    given = name if encoder or name.startswith(IMPORTED) else None
    store = imported_store(_paths(features), given, cache, like=like, skip_bad=skip_bad)
    match = encoder.match if isinstance(encoder, ImportedEncoder) else match
    needs_photos = not sentences or bool(loaded.data.split("train").captions)
    inspection = screen(loaded, store, match, cache, skip_bad, needs_photos)
    inspection.report()
    if isinstance(encoder, Encoder):
        source = encoder.with_default_grid(plan.recipe.grid)
    else:
        source = encoder_of(store, match, name, plan.recipe.grid, like)
    if store is not None:
        plan = plan.changing(encoder=store.encoder.name)
    job = Job(team, plan, inspection.usable, inspection.keys, source, sentences, watched)
    job.run(callbacks, cache=cache, skip_bad=skip_bad)
    return plan.run.model


def _paths(given: PathLike | Sequence[PathLike]) -> list[Path]:
    return list(map(Path, [given] if isinstance(given, str | os.PathLike) else given))

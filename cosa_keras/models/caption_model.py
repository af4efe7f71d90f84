"""The model that `fit` trains."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import keras
from keras import ops

from cosa_keras.arguments import check_count, check_number
from cosa_keras.cells.catalogue import cell_named
from cosa_keras.cells.cell import Cell, Readout, Tensors, standardise
from cosa_keras.decoding.options import Decoding
from cosa_keras.decoding.search import Found, Stepper, search
from cosa_keras.decoding.word_table import WordTable
from cosa_keras.encoders import bridge
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.errors import CosaError, check_format
from cosa_keras.layers.base import register
from cosa_keras.layers.checks import check_shape
from cosa_keras.layers.numerics import Tensor, take_rows
from cosa_keras.models.decoder import Decoder
from cosa_keras.models.fit_steps import ReplicatedModel
from cosa_keras.models.provenance import Provenance
from cosa_keras.models.snapshot import FORMAT_VERSION
from cosa_keras.models.veto import Veto
from cosa_keras.objectives.cross_entropy import CrossEntropy
from cosa_keras.objectives.replicas import replica_count, replica_number
from cosa_keras.objectives.reward_table import RewardTable
from cosa_keras.objectives.self_critical import PolicyGradient, SelfCritical
from cosa_keras.objectives.teacher import Teacher
from cosa_keras.objectives.unroll import unroll
from cosa_keras.text.vocabulary import FIRST_WORD, PAD, Vocabulary


@register
class CaptionModel(ReplicatedModel, Decoder):
    """A cell, with all that is needed to use it again: vocabulary, encoder and decoding settings.

    A batch is a dict. `features` [images, regions, width] and `mask` [images, regions] describe
    the images. `words` [captions, length] holds ids padded with 0, and `image` [captions] says
    which image each caption is of. Called on such a batch, the model gives `log_probs`
    [captions, length] and each term of the loss [captions]. Without `words` it searches, and
    gives `words`, `log_prob`, `finished` and `word_log_probs` for each image.

    Args:
        cell: The decoding step. Its dtype policy is the model's.
        vocabulary: The words.
        encoder: The `identity` of the encoder whose features the model takes.
        decoding: The search that captioning and export use unless told otherwise.
        seed: With the number of steps taken, it decides all randomness in training.
        provenance: The models that it was tuned from, and the terms that it is under.
        veto_words: The commonest words that search is to check against the photo. `train` fits
            that check; until then it passes all.
    """

    def __init__(
        self,
        cell: Cell,
        vocabulary: Vocabulary,
        encoder: EncoderIdentity,
        decoding: Decoding | None = None,
        seed: int = 0,
        provenance: Provenance | None = None,
        veto_words: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": cell.dtype_policy, "autocast": False})
        if not isinstance(encoder, EncoderIdentity):
            raise CosaError(f"`encoder` must be an encoder's `identity`. Received: {encoder!r}.")
        if cell.vocabulary_size != len(vocabulary):
            raise CosaError(
                f"The cell's `vocabulary_size` must be len(vocabulary) = {len(vocabulary)}. "
                f"Received: vocabulary_size={cell.vocabulary_size}."
            )
        self.cell = cell
        self.vocabulary = vocabulary
        self.encoder = encoder
        self.decoding = decoding or Decoding()
        self.provenance = provenance or Provenance()
        self.bridge: bridge.Bridge | None = None  # Kept for further training on texts.
        ids = min(FIRST_WORD + check_count("veto_words", veto_words, least=0), len(vocabulary))
        self.veto = Veto(ids, encoder, name="veto") if veto_words else None
        self.seed = check_count("seed", seed, least=0)
        # Not int32: TensorFlow can't keep such a variable on a GPU.
        self.steps_taken = self.add_weight(
            shape=(),
            initializer="zeros",
            dtype="int64" if keras.backend.backend() == "tensorflow" else "int32",
            trainable=False,
            aggregation="only_first_replica",
            name="steps_taken",
        )
        if not cell.built:
            cell.build((None, None, encoder.width))
        self._objective = CrossEntropy(cell)
        self._policy: PolicyGradient | None = None
        self.built = True

    def adapt(self, features: Tensor, mask: Tensor, scale: float = 0.125) -> None:
        """From now on, centre features on the mean region of these, and multiply by `scale`.

        Give it a few hundred training photos' before training a new model. At a high learning
        rate, uncentred features kill the first layer's ReLUs, and large ones saturate the LSTM.
        """
        if not check_number("scale", scale):
            raise CosaError("`scale` must be above 0. Received: scale=0.")
        check_shape("features", features.shape, images=None, regions=None, width=self.encoder.width)
        check_shape("mask", mask.shape, images=features.shape[0], regions=features.shape[1])
        count = ops.sum(ops.cast(mask, "float32"))
        if not count:
            raise CosaError("`adapt` needs regions. Received a `mask` with none.")
        total = ops.sum(standardise(features, mask, "float32"), axis=(0, 1))
        self.cell.feature_mean.assign(total / count)
        self.cell.feature_scale.assign(scale)

    def compile(
        self,
        optimizer: Any = "adam",
        *,
        label_smoothing: float = 0.0,
        head_loss: float = 0.0,
        scheduled_sampling: keras.optimizers.schedules.LearningRateSchedule | None = None,
        teacher: "CaptionModel | None" = None,
        self_critical: SelfCritical | None = None,
        **kwargs: Any,
    ) -> None:
        """Set up training, by cross-entropy unless `self_critical` is given.

        Args:
            optimizer: As for any Keras model; under mixed_float16 it gets loss scaling.
            label_smoothing: The share of each target that is spread over all words.
            head_loss: The share of the word loss that judges each component of a mixture alone.
            scheduled_sampling: A schedule from the step to the probability that the model goes
                on with its own word in place of the reference.
            teacher: A trained model of the same encoder, for a cell with supportive attention.
                It is neither changed nor saved with this one.
            self_critical: Train on the CIDEr-D of the model's own samples. `evaluate` still gives
                the cross-entropy. It is not saved with the model.
            **kwargs: Those of `keras.Model.compile`, but for `loss`.
        """
        if kwargs.get("loss") is not None:
            raise CosaError(f"The model has its own loss. Received: loss={kwargs['loss']!r}.")
        objective = CrossEntropy(
            self.cell,
            check_number("label_smoothing", label_smoothing, below=1),
            scheduled_sampling,
            None if teacher is None else self._as_teacher(teacher),
            check_number("head_loss", head_loss, below=1),
        )
        policy = None
        if self_critical is not None:
            if (
                label_smoothing
                or head_loss
                or scheduled_sampling is not None
                or teacher is not None
            ):
                raise CosaError(
                    "`label_smoothing`, `head_loss`, `scheduled_sampling` and `teacher` are for "
                    "cross-entropy. Received one of them with `self_critical`."
                )
            length = self.decoding.max_length
            policy = PolicyGradient(self.cell, self.vocabulary, self_critical, length, self._greedy)
        super().compile(optimizer=optimizer, **kwargs)
        objective.drop_finished = keras.backend.backend() == "tensorflow" and not self.jit_compile
        if policy is not None:
            policy.drop_finished = objective.drop_finished
        self._objective, self._policy = objective, policy

    def _greedy(self, features: Tensor, mask: Tensor) -> Found:
        """The policy's own likeliest words, at no cost."""
        decoding = replace(self.decoding, beam=1, repeat_penalty=0)
        return search(self.stepper(features, mask), ops.shape(features)[0], decoding)

    @property
    def reward_table(self) -> RewardTable | None:
        """What `batches` takes the references from, in self-critical training."""
        return self._policy.table if self._policy else None

    def _as_teacher(self, model: "CaptionModel") -> Teacher:
        if not isinstance(model, CaptionModel) or model.cell is self.cell:
            raise CosaError(f"`teacher` must be another CaptionModel. Received: {model!r}.")
        if not self.cell.needs_teacher:
            raise CosaError(
                f"`teacher` is for cells with supportive attention. Received a teacher for "
                f"{type(self.cell).__name__}."
            )
        self.encoder.require(model.encoder, "The teacher")
        return Teacher(model.cell, model.vocabulary, self.vocabulary)

    @property
    def metrics(self) -> list[keras.Metric]:
        return [*super().metrics, *(self._policy or self._objective).trackers.values()]

    def call(self, inputs: Tensors, training: bool = False) -> Tensors:
        if "words" not in inputs:
            return self.search(inputs["features"], inputs["mask"])._asdict()
        check_shape("words", inputs["words"].shape, captions=None, length=None)
        check_shape("image", inputs["image"].shape, captions=inputs["words"].shape[0])
        step = ops.cast(self.steps_taken, "int32")
        if not training:
            return self._objective.terms(inputs, step, None)
        self.steps_taken.assign_add(1)
        draw = step * replica_count() + replica_number()
        seed = ops.stack([ops.array(self.seed, "int32"), draw])
        return (self._policy or self._objective).terms(inputs, step, seed)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        objective = self._policy if self._policy and training else self._objective
        # The replicas' losses are summed.
        return sum((z / replica_count() for z in self.losses), objective.loss(x, y_pred))

    def _amounts(self, batch: Tensors, terms: Tensors, training: bool) -> Tensors:
        """`words` count end tokens, of the references or in self-critical training the samples."""
        if self._policy and training:
            photos, words = ops.sum(terms["counts"]) / self._policy.samples, terms["words"]
        else:
            photos, words = ops.shape(batch["mask"])[0], batch["words"]
        real = ops.cast(ops.not_equal(words, PAD), "float32")
        return {"photos": ops.cast(photos, "float32"), "words": ops.sum(real)}

    def stepper(self, features: Tensor, mask: Tensor, copies: int | Tensor = 1) -> Stepper:
        rows = ops.arange(ops.shape(features)[0] * copies, dtype="int32") // copies
        constants, state = take_rows(self.cell.start(features, mask), rows)

        def predict(state: Tensors, previous: Tensor) -> tuple[Tensor, tuple[Readout, WordTable]]:
            readout = self.cell.predict(constants, state, previous, None)
            table = WordTable(readout.words)
            return table.log_probs, (readout, table)

        def advance(predicted: tuple[Readout, WordTable], parents: Tensor, ids: Tensor) -> Tensors:
            readout, table = predicted
            if not isinstance(copies, int) or copies > 1:
                # A graph reorders only the parts that the cell goes on to use.
                readout = take_rows(readout, parents)
            return self.cell.advance(constants, readout, table.choose(parents, ids))

        def observe(predicted: tuple[Readout, WordTable], ids: Tensor) -> Tensors:
            readout, table = predicted
            return self.cell.observe(
                readout, table.choose(ops.arange(ops.shape(ids)[0], dtype="int32"), ids)
            )

        return Stepper(state, predict, advance, observe, self.vocabulary.small_ids)

    @property
    def veto_words(self) -> int:
        return 0 if self.veto is None else self.veto.words - FIRST_WORD

    def word_costs(self, features: Tensor, mask: Tensor) -> Tensor:
        return 0.0 if self.veto is None else self.veto.costs(features, mask, len(self.vocabulary))

    def log_probs(self, batch: Tensors) -> Tensor:
        drop = keras.backend.backend() == "tensorflow"
        return unroll(self.cell, batch, lambda _, w: {"x": w.log_prob}, drop_finished=drop)["x"]

    def copy(self, precision: str | None = None) -> "CaptionModel":
        """The same weights with no optimizer, under another dtype policy if one is named."""
        config = self.get_config()
        settings = {**self.cell.get_config(), "dtype": precision or self.dtype_policy.name}
        model = self._from_parts(type(self.cell).from_config(settings), config)
        model.set_weights(self.get_weights())
        model.bridge = self.bridge
        return model

    def save_assets(self, folder: str) -> None:
        if self.bridge is not None:
            Path(folder, bridge.FILE).write_bytes(self.bridge.to_bytes())

    def load_assets(self, folder: str | None) -> None:
        if folder is not None and (file := Path(folder, bridge.FILE)).is_file():
            self.bridge = bridge.Bridge.from_bytes(file.read_bytes())

    def get_config(self) -> dict[str, Any]:
        return {
            "format": FORMAT_VERSION,
            "name": self.name,
            "trainable": self.trainable,
            "cell": keras.saving.serialize_keras_object(self.cell),
            "vocabulary": self.vocabulary.get_config(),
            "encoder": asdict(self.encoder),
            "decoding": asdict(self.decoding),
            "seed": self.seed,
            "provenance": asdict(self.provenance),
            "veto_words": self.veto_words,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "CaptionModel":
        check_format("The model", config.get("format"), FORMAT_VERSION)
        cell, own = config["cell"], {}
        if keras.saving.get_registered_object(name := cell["registered_name"]) is None:
            own[name] = cell_named(f"{cell['module']}.{cell['class_name']}")
        return cls._from_parts(keras.saving.deserialize_keras_object(cell, own), config)

    @classmethod
    def _from_parts(cls, cell: Cell, config: dict[str, Any]) -> "CaptionModel":
        return cls(
            cell,
            Vocabulary.from_config(config["vocabulary"]),
            EncoderIdentity(**config["encoder"]),
            Decoding.from_config(config["decoding"]),
            config["seed"],
            Provenance.of(config),
            config.get("veto_words", 0),
            name=config["name"],
            trainable=config["trainable"],
        )

    def get_compile_config(self) -> dict[str, Any] | None:
        if not self.compiled:
            return None
        return {
            **super().get_compile_config(),
            "label_smoothing": self._objective.label_smoothing,
            "head_loss": self._objective.head_loss,
            "scheduled_sampling": keras.saving.serialize_keras_object(
                self._objective.scheduled_sampling
            ),
        }

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
        self.optimizer.build(self.trainable_variables)

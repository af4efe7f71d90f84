"""DETR with ResNet-50 ("End-to-End Object Detection with Transformers"), for inference alone."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from cosa_keras.encoders.checkpoint import Checkpoint
from cosa_keras.encoders.configs import DETR_SIZE, DETR_WIDTH

SIZE, WIDTH, QUERIES = DETR_SIZE, DETR_WIDTH, 100

_BACKBONE = "model.backbone.conv_encoder.model"
_BLOCKS = (3, 4, 6, 3)
_STRIDE, _LAYERS, _HEADS, _EPSILON = 32, 6, 8, 1e-5


class Detr:
    """The network, on the weights that Hugging Face publishes and under their names."""

    def __init__(self, folder: Path) -> None:
        checkpoint = Checkpoint(folder)
        # PyTorch keeps a kernel as [outputs, inputs, ...].
        axes = {4: (2, 3, 1, 0), 2: (1, 0), 1: (0,)}
        self.weights = {
            name: tf.Variable(checkpoint.tensor(name).transpose(axes[len(shape)]), trainable=False)
            for name, shape in checkpoint.shapes.items()
            if shape
        }
        tf.function(self.__call__, autograph=False).get_concrete_function(
            tf.TensorSpec((None, SIZE, SIZE, 3))
        )  # Fails now if a weight is missing or has another shape.

    def __call__(self, pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Each query's state, its likeliest object's chance and its box, from normalised pixels."""
        grid = self._convolve(self._resnet(pixels), "model.input_projection")
        memory = tf.reshape(grid, (-1, (SIZE // _STRIDE) ** 2, WIDTH))
        memory += self.weights["model.input_projection.bias"]
        places = _places(SIZE // _STRIDE)
        for layer in (f"model.encoder.layers.{n}" for n in range(_LAYERS)):
            memory = self._attend(memory, places, memory, places, f"{layer}.self_attn")
            memory = self._feed_forward(memory, layer)
        queries = tf.transpose(self.weights["model.query_position_embeddings.weight"])
        states = tf.zeros((tf.shape(pixels)[0], QUERIES, WIDTH))
        for layer in (f"model.decoder.layers.{n}" for n in range(_LAYERS)):
            states = self._attend(states, queries, states, queries, f"{layer}.self_attn")
            states = self._attend(states, queries, memory, places, f"{layer}.encoder_attn")
            states = self._feed_forward(states, layer)
        states = self._layer_norm(states, "model.decoder.layernorm")
        # The last class is "no object".
        chances = tf.nn.softmax(self._dense(states, "class_labels_classifier"))[..., :-1]
        return states, tf.reduce_max(chances, axis=-1), self._boxes(states)

    def _boxes(self, x: tf.Tensor) -> tf.Tensor:
        for number, activation in enumerate((tf.nn.relu, tf.nn.relu, tf.sigmoid)):
            x = activation(self._dense(x, f"bbox_predictor.layers.{number}"))
        centre, sides = x[..., :2], x[..., 2:]
        return tf.clip_by_value(tf.concat([centre - sides / 2, centre + sides / 2], -1), 0, 1)

    def _resnet(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.nn.relu(self._normalised(x, f"{_BACKBONE}.conv1", f"{_BACKBONE}.bn1", 2))
        x = tf.nn.max_pool2d(tf.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), 3, 2, "VALID")
        for stage, blocks in enumerate(_BLOCKS, 1):
            for block in range(blocks):
                name = f"{_BACKBONE}.layer{stage}.{block}"
                stride = 2 if stage > 1 and not block else 1
                y = tf.nn.relu(self._normalised(x, f"{name}.conv1", f"{name}.bn1", 1))
                y = tf.nn.relu(self._normalised(y, f"{name}.conv2", f"{name}.bn2", stride))
                y = self._normalised(y, f"{name}.conv3", f"{name}.bn3", 1)
                if not block:
                    x = self._normalised(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
                x = tf.nn.relu(x + y)
        return x

    def _convolve(self, x: tf.Tensor, name: str, stride: int = 1) -> tf.Tensor:
        kernel = self.weights[f"{name}.weight"]
        margin = [kernel.shape[0] // 2] * 2  # On both sides, which "SAME" isn't under a stride.
        return tf.nn.conv2d(x, kernel, stride, [[0, 0], margin, margin, [0, 0]])

    def _normalised(self, x: tf.Tensor, convolution: str, norm: str, stride: int) -> tf.Tensor:
        parts = ("running_mean", "running_var", "bias", "weight")
        statistics = (self.weights[f"{norm}.{part}"] for part in parts)
        return tf.nn.batch_normalization(
            self._convolve(x, convolution, stride), *statistics, _EPSILON
        )

    def _attend(
        self, x: tf.Tensor, x_places: tf.Tensor, seen: tf.Tensor, seen_places: tf.Tensor, name: str
    ) -> tf.Tensor:
        def heads(inputs: tf.Tensor, part: str) -> tf.Tensor:
            shape = (-1, inputs.shape[1], _HEADS, WIDTH // _HEADS)
            return tf.reshape(self._dense(inputs, f"{name}.{part}_proj"), shape)

        scores = tf.einsum(
            "bqhd,bkhd->bhqk", heads(x + x_places, "q"), heads(seen + seen_places, "k")
        )
        weights = tf.nn.softmax(scores * (WIDTH // _HEADS) ** -0.5)
        mixed = tf.einsum("bhqk,bkhd->bqhd", weights, heads(seen, "v"))
        update = self._dense(tf.reshape(mixed, (-1, x.shape[1], WIDTH)), f"{name}.out_proj")
        return self._layer_norm(x + update, f"{name}_layer_norm")

    def _feed_forward(self, x: tf.Tensor, layer: str) -> tf.Tensor:
        update = self._dense(tf.nn.relu(self._dense(x, f"{layer}.fc1")), f"{layer}.fc2")
        return self._layer_norm(x + update, f"{layer}.final_layer_norm")

    def _dense(self, x: tf.Tensor, name: str) -> tf.Tensor:
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def _layer_norm(self, x: tf.Tensor, name: str) -> tf.Tensor:
        affine = self.weights[f"{name}.bias"], self.weights[f"{name}.weight"]
        return tf.nn.batch_normalization(
            x, *tf.nn.moments(x, [-1], keepdims=True), *affine, _EPSILON
        )


def _places(side: int) -> np.ndarray:
    """Sines and cosines of each cell's row, then of its column: [side * side, WIDTH]."""
    wavelengths = 10_000 ** (np.arange(WIDTH // 4) / (WIDTH // 4))
    angles = 2 * np.pi * np.arange(1, side + 1)[:, None] / side / wavelengths
    waves = np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(side, -1)
    rows, columns = np.divmod(np.arange(side**2), side)
    return np.concatenate([waves[rows], waves[columns]], axis=-1).astype("float32")

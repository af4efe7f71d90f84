"""What a model and an ensemble have in common."""

from keras import ops

from cosa_keras.cells.cell import Tensors
from cosa_keras.decoding.following import follow
from cosa_keras.decoding.options import Decoding
from cosa_keras.decoding.rules import NO_RULES, Rules
from cosa_keras.decoding.sampling import sample
from cosa_keras.decoding.search import Found, Settings, Stepper, search
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.layers.numerics import Tensor
from cosa_keras.text.vocabulary import Vocabulary


class Decoder:
    """Whatever has a `stepper` can search."""

    vocabulary: Vocabulary
    encoder: EncoderIdentity
    decoding: Decoding

    def stepper(self, features: Tensor, mask: Tensor, copies: int | Tensor = 1) -> Stepper:
        """Start decoding `copies` captions of each image. Images are prepared once."""
        raise NotImplementedError

    def observe(self, features: Tensor, mask: Tensor, words: Tensor) -> Tensors:
        """`Cell.observe` along one caption of each image: [images, length, ...], 0 at padding."""
        features, mask, words = map(ops.convert_to_tensor, (features, mask, words))
        return follow(self.stepper(features, mask), ops.cast(words, "int32"))

    def log_probs(self, batch: Tensors) -> Tensor:
        """Of each word of a batch's captions: [captions, length], 0 at padding."""
        raise NotImplementedError

    def word_costs(self, features: Tensor, mask: Tensor) -> Tensor:
        """What search charges for each word, in nats: [images, vocabulary], or 0."""
        raise NotImplementedError

    def search(
        self,
        features: Tensor,
        mask: Tensor,
        decoding: Decoding | Settings | None = None,
        count: int | Tensor = 1,
        rules: Rules = NO_RULES,
        costs: Tensor | None = None,
    ) -> Found:
        """Each image's best caption as ids, or its `count` best in as many rows."""
        decoding = decoding or self.decoding
        features, mask = ops.convert_to_tensor(features), ops.convert_to_tensor(mask)
        stepper = self.stepper(features, mask, rules.bank_count * decoding.beam)
        images = ops.shape(features)[0]
        costs = ops.zeros((images, 1), "float32") if costs is None else costs
        costs = self.word_costs(features, mask) + costs
        return search(stepper, images, decoding, count, rules, costs)

    def sample(
        self,
        features: Tensor,
        mask: Tensor,
        draws: Tensor,
        temperature: float | Tensor,
        rules: Rules = NO_RULES,
    ) -> Found:
        """A caption for each row of uniform `draws` [images, count, max_length]."""
        _, count, length = ops.shape(draws)
        stepper = self.stepper(features, mask, count)
        return sample(stepper, ops.reshape(draws, (-1, length)), temperature, rules)

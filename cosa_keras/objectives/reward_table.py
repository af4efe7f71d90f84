"""What the self-critical reward needs to know of the training captions, worked out on the host."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from cosa_keras.errors import CosaError
from cosa_keras.metrics.cider import image_counts, norms, rarity
from cosa_keras.metrics.ngrams import ORDERS, count_ngrams, lengths_of
from cosa_keras.text.vocabulary import END, Vocabulary

NO_WORD = -1  # Past the end of an n-gram or of a reference.
# No batch is padded past these for the sake of an odd photo that is not in it.
_USUAL_REFERENCES, _USUAL_LENGTH = 16, 64


class RewardTable:
    """Each caption ends with the end token, which counts as a word.

    Attributes:
        grams: Sorted n-grams as ids, [entries, 4]. Only those that a model can say and that two
            or more images have are here.
        rarities: Their weights, [entries].
        rarest: The weight of any other n-gram.

    Args:
        vocabulary: The model's words. Others get ids past its own, so that nothing matches them.
        references: Each training image's captions.
    """

    def __init__(self, vocabulary: Vocabulary, references: Sequence[tuple[str, ...]]) -> None:
        if len(references) < 2:
            raise CosaError("Self-critical training needs two or more photos with captions.")
        ids = vocabulary.ids()
        unseen: dict[str, int] = {}
        sentences = [
            [
                *(ids.get(w) or unseen.setdefault(w, len(vocabulary) + len(unseen)) for w in words),
                END,
            ]
            for words in vocabulary.tokenizer.each(list(chain.from_iterable(references)))
        ]
        counts = lengths_of(references)
        self._rows = dict(zip(references, (np.cumsum(counts) - counts).tolist(), strict=True))
        self._lengths = lengths_of(sentences)
        self._most, self._longest = int(counts.max()), int(self._lengths.max())
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._words = np.fromiter(chain.from_iterable(sentences), np.int32)
        self.rarest = float(np.log(len(references)))
        image = np.repeat(np.arange(len(references)), counts)
        grams, weights, sizes = [], [], []
        for order, ngrams in enumerate(count_ngrams(sentences), 1):
            images = image_counts(ngrams, image)
            rarities = rarity(images, len(references))
            sizes.append(norms(ngrams, rarities, len(sentences)))
            words = self._words[ngrams.starts[images > 1, None] + np.arange(order)]
            sayable = (words < len(vocabulary)).all(axis=1)
            padding = ((0, 0), (0, ORDERS - order))
            grams.append(np.pad(words[sayable], padding, constant_values=NO_WORD))
            weights.append(rarities[images > 1][sayable])
        self._norms = np.stack(sizes, axis=1).astype("float32")
        ranked = np.lexsort(np.concatenate(grams).T[::-1])
        self.grams = np.concatenate(grams)[ranked]
        self.rarities = np.concatenate(weights)[ranked].astype("float32")

    def check(self, references: Sequence[tuple[str, ...]]) -> None:
        for captions in references:
            if captions not in self._rows:
                raise CosaError(
                    "The batches must be of the data that `SelfCritical` was given, which has no "
                    f"photo with the captions {captions}."
                )

    def of(self, references: Sequence[tuple[str, ...]]) -> tuple[np.ndarray, np.ndarray]:
        """These images' references [images, references, length] and norms [images, references, 4].

        They are padded to the most and the longest of all the data, so that XLA meets one shape.
        """
        rows = [self._rows.get(captions, 0) + np.arange(len(captions)) for captions in references]
        longest = self._lengths[np.concatenate(rows)].max(initial=1)
        shape = (len(rows), _padded(max(map(len, rows)), _USUAL_REFERENCES, self._most))
        words = np.full((*shape, _padded(longest, _USUAL_LENGTH, self._longest)), NO_WORD, "int32")
        sizes = np.ones((*shape, ORDERS), "float32")
        for image, own in enumerate(rows):
            sizes[image, : len(own)] = self._norms[own]
            for place, (start, length) in enumerate(
                zip(self._starts[own], self._lengths[own], strict=True)
            ):
                words[image, place, :length] = self._words[start : start + length]
        return words, sizes


def _padded(needed: int, usual: int, most: int) -> int:
    return min(usual, most) if needed <= usual else most

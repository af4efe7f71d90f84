"""AssociationEncoder in a model that is no captioner: are two cards of a hand next in rank?

python set_classifier.py
"""

import keras
import numpy as np

from cosa_keras.layers import AssociationEncoder

RANKS, MOST_CARDS = 13, 7


def deal(hands: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Hands of 2 to 7 ranks, padded with 0, and whether each holds two neighbouring ranks."""
    chance = np.random.default_rng(seed)
    ranks = chance.integers(1, RANKS + 1, (hands, MOST_CARDS))
    ranks[np.arange(MOST_CARDS) >= chance.integers(2, MOST_CARDS + 1, (hands, 1))] = 0
    return ranks, np.array([1 in np.diff(np.sort(hand[hand > 0])) for hand in ranks], "float32")


def main() -> None:
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((None,), dtype="int32"),
            keras.layers.Embedding(RANKS + 1, 32, mask_zero=True),
            AssociationEncoder(attention_units=16),
            keras.layers.GlobalAveragePooling1D(),
            keras.layers.Dense(1, activation="sigmoid"),
        ]
    )
    model.compile(keras.optimizers.Adam(3e-3), "binary_crossentropy", metrics=["accuracy"])
    model.fit(*deal(8000, seed=0), batch_size=64, epochs=10, verbose=2)
    _, accuracy = model.evaluate(*deal(1000, seed=1), verbose=0)
    print(f"Accuracy on new hands: {accuracy:.3f}")


if __name__ == "__main__":
    main()

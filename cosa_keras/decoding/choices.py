"""The entries that `follow` adds to a cell's own, on each word's odds. They need no Keras."""

from cosa_keras.text.vocabulary import FIRST_WORD

RUNNERS_UP = 4
# That many remain without the word itself, and the tokens that are never said.
LEADERS = RUNNERS_UP + FIRST_WORD

OWN_LOG_PROB = "followed_log_prob"
LEADING_IDS, LEADING_LOG_PROBS = "leading_ids", "leading_log_probs"

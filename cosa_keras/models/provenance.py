"""Where a model comes from, and the terms that come with it."""

import hashlib
from dataclasses import dataclass
from typing import Any

# Version 1 of the model has no provenance. One that learnt from Flickr8k's training list, as the
# bundled one did, begins with these words, and so does all that was tuned from it.
_FLICKR8K_WORDS, _FLICKR8K_HASH = 2536, "ed0972baeafbd9f3ed633e319c9f590a"
_FLICKR8K_TERMS = (
    "It learnt from Flickr8k (Hodosh, Young and Hockenmaier, 2013), "
    "and is for non-commercial use only."
)


@dataclass(frozen=True)
class Provenance:
    """What follows a model into those that are tuned from it, and into an export's card.

    Attributes:
        tuned_from: The models that it descends from, the earliest first.
        terms: The conditions of its use, a sentence each.
    """

    tuned_from: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()

    def passed_on(self, name: str) -> "Provenance":
        """That of a model tuned from this one, which is called `name`."""
        return Provenance((*self.tuned_from, name), self.terms)

    def under(self, terms: str | None) -> "Provenance":
        """With these terms too."""
        return Provenance(self.tuned_from, tuple(dict.fromkeys(filter(None, (*self.terms, terms)))))

    @classmethod
    def of(cls, config: dict[str, Any]) -> "Provenance":
        """From a model's config."""
        if "provenance" in config:
            return cls(**{key: tuple(items) for key, items in config["provenance"].items()})
        words = " ".join(config["vocabulary"]["words"][:_FLICKR8K_WORDS])
        known = hashlib.sha256(words.encode()).hexdigest().startswith(_FLICKR8K_HASH)
        return cls(terms=(_FLICKR8K_TERMS,) if known else ())

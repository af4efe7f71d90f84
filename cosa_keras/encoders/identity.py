"""What made a set of features."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field

from cosa_keras.errors import CosaError

IMPORTED = "imported:"

_OWN = "own-"
_NAME = r"[\w.-]{1,64}"


@dataclass(frozen=True)
class EncoderIdentity:
    """Two encoders with equal identities give the same features.

    Attributes:
        name: The architecture, such as `siglip-base`.
        revision: SHA-256 of the weights, so a local copy equals the downloaded one.
        preprocessing: How a photo becomes the network's input.
        grid: Regions along each side of the photo; 0 if they make no grid.
        width: Numbers in a region's feature.
        folder: Where the weights were: a local folder, or `hf://OWNER/NAME@COMMIT`. A hint, not
            part of the identity.
    """

    name: str
    revision: str
    preprocessing: str
    grid: int
    width: int
    folder: str | None = field(default=None, compare=False)

    @classmethod
    def imported(cls, name: str, width: int) -> "EncoderIdentity":
        """Features from files. Only their `name`, which the user gives, tells what made them."""
        if not re.fullmatch(rf"{IMPORTED}{_NAME}", name):
            raise CosaError(
                f"Imported features are named {IMPORTED}NAME, with letters, digits and hyphens, "
                f"as in --encoder {IMPORTED}bottom-up. Received: {name!r}."
            )
        return cls(name, "none", "none", 0, width)

    @classmethod
    def own(cls, name: str, digest: str, size: int, grid: int, width: int) -> "EncoderIdentity":
        """Of a user's `Encoder`. The `digest` covers its weights, layers and preprocessing."""
        return cls(name, digest, f"{_OWN}{size}", grid, width)

    @property
    def is_own(self) -> bool:
        return self.preprocessing.startswith(_OWN)

    @property
    def is_imported(self) -> bool:
        return self.name.startswith(IMPORTED)

    @property
    def pooled_width(self) -> int:
        """How many of a region's last numbers are the whole photo's vector."""
        return self.width // 2 if self.name.endswith("-pooled") and not self.is_imported else 0

    def __str__(self) -> str:
        grid = f"grid {self.grid}, " if self.grid else ""
        weights = "" if self.is_imported else f", weights {self.revision[:12]}"
        pixels = f", {self.preprocessing}" if "mean" in self.preprocessing else ""
        return f"{self.name} ({grid}width {self.width}{weights}{pixels})"

    @property
    def slug(self) -> str:
        """A folder name that only equal identities share; an import's is its name alone."""
        if self.is_imported:
            return self.name.replace(":", "-")
        fields = json.dumps({**asdict(self), "folder": None}, sort_keys=True)
        return f"{self.name}-grid{self.grid}-{hashlib.sha256(fields.encode()).hexdigest()[:12]}"

    def require(self, found: "EncoderIdentity", source: object) -> None:
        """Refuse the features of `source` unless this encoder made them."""
        if found != self:
            raise CosaError(
                f"{source} has features of {found}, but those of {self} are needed. "
                "Features of different encoders can't stand in for each other: "
                "use the same encoder and grid on both sides."
            )


def check_own_name(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(_NAME, name):
        raise CosaError(f"`name` must be letters, digits and hyphens. Received: {name!r}.")
    return name

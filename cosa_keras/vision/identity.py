"""What made a set of features."""

import hashlib
import json
from dataclasses import asdict, dataclass, field

from cosa_keras.errors import CosaError


@dataclass(frozen=True)
class EncoderIdentity:
    """Two encoders with equal identities give the same features.

    Attributes:
        name: The architecture, such as `siglip-base`.
        revision: SHA-256 of the weights file, so a local copy equals the downloaded one.
        preprocessing: How a photo becomes the network's input.
        grid: Regions along each side of the photo.
        width: Numbers in a region's feature.
        folder: Where the weights were, if they were local. A hint, not part of the identity.
    """

    name: str
    revision: str
    preprocessing: str
    grid: int
    width: int
    folder: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.name} (grid {self.grid}, width {self.width}, weights {self.revision[:12]})"

    @property
    def slug(self) -> str:
        """A folder name that only equal identities share."""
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

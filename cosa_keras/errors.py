"""The error for mistakes that a user can mend."""

from collections.abc import Sequence

from cosa_keras.terminal import printable


class CosaError(ValueError):
    """Bad input or a bad setting. The command line prints the message and exits with 2."""

    def __str__(self) -> str:
        return printable(super().__str__(), keep="\n")


def check_format(what: object, found: object, supported: int) -> None:
    """Refuse a stored thing whose format version this release cannot read."""
    if found not in range(1, supported + 1):
        raise CosaError(
            f"{what} has format version {found!r}, and this release reads up to {supported}. "
            "Upgrade cosa-keras."
        )


def first_few(items: Sequence[object], limit: int = 5, separator: str = ", ") -> str:
    """List the first items for a message, and count the rest."""
    shown = [str(item) for item in items[:limit]]
    if len(items) > limit:
        shown.append(f"and {len(items) - limit} more")
    return separator.join(shown)

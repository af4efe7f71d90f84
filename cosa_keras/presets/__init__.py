"""The trained model that comes with the package, and its card."""

from pathlib import Path

BUNDLED_NAME = "bundled"
BUNDLED_MODEL = Path(__file__).with_name("bundled.keras")
BUNDLED_CARD = Path(__file__).with_name("README.md")

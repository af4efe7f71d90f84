"""Sphinx's settings. The source is the checkout, so a link reads the same there and on the site."""

import re
from pathlib import Path

from sphinx.application import Sphinx

from cosa_keras import __version__

project, release = "cosa-keras", __version__
root_doc = "docs/index"
include_patterns = [
    "*.md",
    "docs/**",
    "cosa_keras/presets/*.md",
    "results/study/*.md",
    "tests/support/release/*.md",
]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]

myst_heading_anchors, myst_enable_extensions = 3, ["html_image"]
default_role = "code"
highlight_language = "text"
suppress_warnings = ["misc.highlighting_failure"]

autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_custom_sections = [("Call arguments", "params_style")]
napoleon_use_ivar = True

html_theme, html_title = "furo", project
html_show_copyright = False

_GUIDES = "".join(x.read_text(encoding="utf-8") for x in Path(__file__).parent.glob("*.md"))
_SHOWN = set(re.findall(r"[`.](\w+)[`(]", _GUIDES))


def _is_internal(app: Sphinx, owner: str, name: str, *_: object) -> bool | None:
    """What the manual shows must keep working, so it lists only the methods that a guide names."""
    return True if owner == "class" and name not in _SHOWN else None


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", _is_internal)

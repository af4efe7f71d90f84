"""Sphinx's settings. The source is the checkout, so a link reads the same there and on the site."""

from cosa_keras import __version__

project, release = "cosa-keras", __version__
root_doc = "docs/index"
include_patterns = [
    "*.md",
    "docs/*",
    "cosa_keras/presets/*.md",
    "results/study/*.md",
    "tests/support/release/*.md",
]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]

myst_heading_anchors = 3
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

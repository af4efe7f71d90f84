"""Self-contained HTML pages, in which all that a user wrote stays text."""

import base64
from typing import Any

import jinja2
from PIL import Image

from cosa_keras.outputs import Output
from cosa_keras.photos.reading import encode_photo


def data_url(image: Image.Image) -> str:
    kind = "png" if image.has_transparency_data else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(encode_photo(image, kind)).decode()}"


def write_page(out: Output, template: str, **values: Any) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("cosa_keras.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["data_url"] = data_url
    with out.writing() as partial:  # A file's name need not be valid text.
        pages.get_template(template).stream(values).dump(str(partial), "utf-8", "replace")

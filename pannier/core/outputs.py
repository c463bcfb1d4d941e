"""What a tool shows the user beside its text: a table, a chart, a picture or a file."""

import hashlib
import io
import json
import mimetypes
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pydantic_core
from pydantic import BaseModel, Field

from pannier.core.text import counted, storable

MAX_OUTPUT_BYTES = 50_000_000  # of one call's outputs together
MAX_IMAGE_PIXELS = 80_000_000
LONGEST_IMAGE_SIDE = 2048  # neither the page nor a model makes use of more

Kind = Literal["table", "chart", "image", "file"]


class Output(BaseModel):
    """Stored with its call, all but the bytes, which store/outputs.py keeps under the id.

    A table's bytes are a Table as JSON, and so are a chart's. An image is a PNG or a JPEG.
    """

    id: str  # a hash of the bytes, so it stays the same in an export
    kind: Kind
    name: str  # a file's name, or a title
    media_type: str
    size: int
    data: bytes = Field(b"", exclude=True, repr=False)  # empty once it is stored

    @classmethod
    def of(cls, kind: Kind, name: str, media_type: str, data: bytes) -> "Output":
        digest = hashlib.sha256(data).hexdigest()[:32]
        return cls(id=digest, kind=kind, name=storable(name)[:200], media_type=media_type, size=len(data), data=data)


class Table(BaseModel):
    """Rows of JSON values. A chart has them too, for where it cannot be drawn."""

    columns: list[str]
    rows: list[list[Any]]
    vega_lite: dict[str, Any] | None = None  # without data of its own, it draws the rows
    plotly: dict[str, Any] | None = None

    def as_output(self, name: str) -> Output:
        plain = pydantic_core.to_jsonable_python(dict(self), fallback=str, inf_nan_mode="null", bytes_mode="base64")
        data = storable(json.dumps(plain, ensure_ascii=False, separators=(",", ":"))).encode()
        return Output.of("chart" if self.vega_lite or self.plotly else "table", name, "application/json", data)


@dataclass(frozen=True)
class Result:
    """What `Tool.run` returns when it has more than text. The model gets the text, which should say what is shown."""

    text: str
    outputs: Sequence[Output] = ()


def table(columns: Iterable[Any], rows: Iterable[Iterable[Any]], name: str = "") -> Output:
    return Table(columns=[str(column) for column in columns], rows=[list(row) for row in rows]).as_output(name)


def chart(columns: Sequence[str], rows: Iterable[Iterable[Any]], vega_lite: dict[str, Any], name: str = "") -> Output:
    """`vega_lite` is a specification without data. Name a column in it with `field`."""
    return Table(columns=list(columns), rows=[list(row) for row in rows], vega_lite=vega_lite).as_output(name)


def field(column: str) -> str:
    """Vega-Lite would read a dot or a bracket in a column's name as a path."""
    return re.sub(r"""[.\[\]\\'"]""", r"\\\g<0>", column)


def file(name: str, data: bytes, media_type: str = "") -> Output:
    """Returns a picture if the bytes are one, and otherwise a download. An SVG can hold scripts, so is a download."""
    name = re.split(r"[/\\]", name)[-1] or "file"
    media_type = media_type or mimetypes.guess_type(name)[0] or "application/octet-stream"
    if media_type.startswith("image/") and (picture := _picture(data)):
        return Output.of("image", name, *picture)
    return Output.of("file", name, media_type, data)


def _picture(data: bytes) -> tuple[str, bytes] | None:
    """Returns the media type and the bytes of a PNG or JPEG that shows the same."""
    from PIL import Image, ImageOps

    try:
        image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP", "BMP"))
        if image.width * image.height > MAX_IMAGE_PIXELS:
            return None
        image.load()
        kind = "JPEG" if image.format in ("JPEG", "MPO") else "PNG"
        if image.format != kind or max(image.size) > LONGEST_IMAGE_SIDE:
            smaller, saved = ImageOps.exif_transpose(image).convert("RGB" if kind == "JPEG" else "RGBA"), io.BytesIO()
            smaller.thumbnail((LONGEST_IMAGE_SIDE, LONGEST_IMAGE_SIDE))
            smaller.save(saved, kind)
            data = saved.getvalue()
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError):
        return None
    return f"image/{kind.lower()}", data


def describe(output: Output) -> str:
    """Returns a sentence for the model, about an output that is not stored yet."""
    if output.kind in ("table", "chart"):
        title = f' "{output.name}"' if output.name else ""
        return f"The user sees a {output.kind}{title} of {counted(len(json.loads(output.data)['rows']), 'row')}."
    if output.kind == "image":
        return f"The user sees the picture {output.name}."
    return f"The user can download the file {output.name} ({counted(output.size, 'byte')})."

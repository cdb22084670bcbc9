"""Pieces of a self-contained page. Whatever is not `Html` is escaped."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from io import BytesIO

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.display.layers import Category
from ghostviewer.display.picture import Scale, short_number


class Html(str):
    """Text that is already markup."""


def tag(name: str, *children: str, **attributes: str) -> Html:
    """`name` may end in CSS classes, as in "div.grid.maps"."""
    name, *classes = name.split(".")
    attributes |= {"class": " ".join(classes)} if classes else {}
    opening = name + "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    inside = "".join(child if isinstance(child, Html) else escape(child) for child in children)
    return Html(f"<{opening}>" if name in ("img", "meta", "link") else f"<{opening}>{inside}</{name}>")


def svg_text(
    x: float, y: float, text: str, anchor: str = "middle", *, colour: str, size: int, weight: str = "normal"
) -> Html:
    style = {"text-anchor": anchor, "font-size": str(size), "font-weight": weight}
    return tag("text", text, x=f"{x:.1f}", y=f"{y:.1f}", fill=colour, **style)


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def image(colours: Array, description: str, name: str = "img") -> Html:
    from PIL import Image

    encoded = BytesIO()
    Image.fromarray(colours).save(encoded, "PNG", compress_level=3)
    return tag(name, src=data_url(encoded.getvalue(), "image/png"), alt=description)


def legend(categories: Iterable[Category]) -> Html:
    entries = (tag("span", tag("i", style=f"background:{each.colour}"), each.title) for each in categories)
    return tag("div.legend", *entries)


def colour_bar(scale: Scale) -> Html:
    if scale.layer.categories:
        return legend(scale.layer.categories)
    values = scale.value_at(np.linspace(0, 1, 17))
    stops = ",".join("#" + bytes(rgba[:3]).hex() for rgba in scale.colours(values))
    ends = (tag("span", f"{short_number(value, 2)} {scale.layer.unit}") for value in values[[0, -1]])
    bar = tag("div.bar", style=f"background:linear-gradient(90deg,{stops})")
    return tag("div", bar, tag("div.ends", *ends), legend(scale.extras))


def table(rows: Iterable[Sequence[str]], heading: Sequence[str] = ()) -> Html:
    """The first cell of each row names it. With a heading, it is a table of figures."""
    lines = [tag("tr", tag("th", first), *(tag("td", cell) for cell in rest)) for first, *rest in rows]
    if not heading:
        return tag("table", *lines)
    return tag("div.scroll", tag("table.figures", tag("tr", *(tag("th", cell) for cell in heading)), *lines))

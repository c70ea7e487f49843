"""A page as HTML: a self-contained report with its plots, or bare for a notebook."""

import warnings
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import chain
from typing import TYPE_CHECKING, Any

from abm.config.errors import remark
from abm.io import files
from abm.views import fonts, terms
from abm.views.page import Aside, Heading, Page, Part, Plot, Table, Terms
from abm.views.paper import is_long, sheets, wrapping
from abm.views.style import styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from abm.experiments.repeat import Repeat

_SHOWN_DPI = 105
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}  # or no two runs are alike


@dataclass
class _Picture:
    name: str
    caption: str
    width: int
    address: str


@styled
def render_report(
    page: Page, plots: "dict[str, Figure]", repeat: "Repeat", also: Sequence[str]
) -> dict[str, str | bytes]:
    """By name: report.html, and each plot as PNG and in the formats of `also`."""
    rendered: dict[str, str | bytes] = {}
    pictures, lacking = {}, set[str]()
    for name, plot in plots.items():
        lacking.update(lacks := fonts.supply(plot))
        images = {kind: _image(plot, kind) for kind in ("png", *also)}
        rendered |= {f"{files.safe_name(name)}.{kind}": x for kind, x in images.items()}
        # The reader's browser may have the font that this machine lacks.
        kind, image = ("svg+xml", _image(plot, "svg")) if lacks else ("png", images["png"])
        address = f"data:image/{kind};base64,{b64encode(image).decode()}"
        width = round(plot.get_figwidth() * _SHOWN_DPI)
        pictures[name] = _Picture(name, str(plot.get_label() or name), width, address)
    if lacking:
        remark(
            f"No font here has {''.join(sorted(lacking)):.20}, so PNG and PDF plots show boxes, "
            "though the report and SVG need not. Install a Noto font that has them."
        )
    parts = _placed(page.parts, plots, pictures)
    words = " ".join([page.conclusion, *(text for part in parts for text in _words(part))])
    about = {"repeat": repeat, "format": files.FORMAT, "versions": files.versions()}
    html = _render("report.html", page=page, parts=parts, terms=terms.used_in(words), **about)
    return rendered | {"report.html": html}


def _image(plot: "Figure", kind: str) -> bytes:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        plot.savefig(content := BytesIO(), format=kind, metadata=_UNDATED.get(kind))
    return content.getvalue()


def _placed(
    parts: list[Part], plots: "dict[str, Figure]", pictures: dict[str, _Picture]
) -> list[Part | _Picture]:
    """Each picture in its place. Those that have none follow the last place."""
    placed: list[Part | _Picture] = []
    left, last = dict(pictures), len(parts)
    for part in parts:
        if isinstance(part, Plot):
            names = [x for x in left if part.name in (x, plots[x].get_gid())]
            placed += [left.pop(name) for name in names]
            last = len(placed)
        else:
            placed.append(part)
    placed[last:last] = left.values()
    following = [*placed[1:], Heading("")]
    return [
        part
        for part, then in zip(placed, following, strict=False)
        if not (isinstance(part, Heading) and isinstance(then, Heading))
    ]


def _words(part: Part | _Picture) -> Iterator[str]:
    match part:
        case str():
            yield part
        case Aside() | Heading():
            yield part.text
        case Table():
            yield from (part.caption, *map(str, chain(part.columns, *part.rows)))
        case _Picture():
            yield part.caption
        case Terms():
            yield from part.meanings.values()


def page_as_html(page: Page) -> str:
    """Its words and tables alone, in the style of whatever shows them."""
    return _render("notebook.html", page=page)


def _render(template: str, **values: Any) -> str:
    from jinja2 import Environment, PackageLoader

    templates = Environment(loader=PackageLoader("abm.views"), autoescape=True, trim_blocks=True)
    templates.globals |= {"sheets": sheets, "is_long": is_long, "wrapping": wrapping}
    templates.filters["kind"] = lambda part: type(part).__name__
    return templates.get_template(template).render(**values)

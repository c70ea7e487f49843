"""A page as HTML: a self-contained report with its plots, or bare for a notebook."""

from base64 import b64encode
from io import BytesIO
from typing import TYPE_CHECKING, Any

from abm.io import files
from abm.views.page import Page
from abm.views.style import DPI, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN_DPI = 110


@styled
def render_plots(plots: "dict[str, Figure]", kind: str) -> dict[str, bytes]:
    """Each plot as the contents of NAME.png, NAME.pdf or NAME.svg."""
    rendered = {}
    for name, plot in plots.items():
        undated = {"CreationDate": None} if kind == "pdf" else None  # or no two runs are alike
        plot.savefig(content := BytesIO(), format=kind, metadata=undated)
        rendered[f"{files.safe_name(name)}.{kind}"] = content.getvalue()
    return rendered


def render_report(
    page: Page, images: dict[str, bytes], scenario: str, repeat: str, remark: str
) -> str:
    """Everything together, given the plots as PNG files."""
    shown = {
        # A PNG file gives its width in pixels at byte 16.
        name: (b64encode(png).decode(), round(int.from_bytes(png[16:20]) * _SHOWN_DPI / DPI))
        for name, png in images.items()
    }
    about = {"scenario": scenario, "repeat": repeat, "remark": remark, "format": files.FORMAT}
    return _render("report.html", page=page, images=shown, versions=files.versions(), **about)


def page_as_html(page: Page) -> str:
    """Its words and tables alone, in the style of whatever shows them."""
    return _render("notebook.html", page=page)


def _render(template: str, **values: Any) -> str:
    from jinja2 import Environment, PackageLoader

    templates = Environment(loader=PackageLoader("abm.views"), autoescape=True)
    return templates.get_template(template).render(**values)

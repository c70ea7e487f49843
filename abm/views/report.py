"""A self-contained HTML report."""

from base64 import b64encode
from pathlib import Path
from typing import TYPE_CHECKING

from abm import files
from abm.views.page import Page
from abm.views.style import styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@styled
def write_report(
    folder: Path, page: Page, plots: "dict[str, Figure]", scenario: str = "", repeat: str = ""
) -> None:
    """Save each plot as NAME.png, and everything together as report.html."""
    from jinja2 import Environment, PackageLoader

    images = {}
    for name, plot in plots.items():
        plot.savefig(path := folder / f"{name}.png")
        images[name] = (b64encode(path.read_bytes()).decode(), round(plot.get_figwidth() * 110))
    template = Environment(loader=PackageLoader("abm.views"), autoescape=True)
    html = template.get_template("report.html").render(
        page=page,
        images=images,
        scenario=scenario,
        repeat=repeat,
        versions=files.versions(),
        format=files.FORMAT,
    )
    files.write_text(folder / "report.html", html)

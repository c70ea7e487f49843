"""What `--out` saves: the figures as data, and a self-contained HTML report."""

from base64 import b64encode
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abm.io import files
from abm.views.page import Page
from abm.views.style import styled

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def write_results(
    folder: Path, data: dict[str, Any], table: "pd.DataFrame | None" = None, scenario: str = ""
) -> None:
    """Save result.json with the software's versions, and any results.csv and scenario.toml."""
    files.write_text(folder / "result.json", files.to_json(data | {"versions": files.versions()}))
    if table is not None:
        files.write_text(folder / "results.csv", files.to_csv(table))
    if scenario:
        files.write_text(folder / "scenario.toml", scenario)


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

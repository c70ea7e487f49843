"""The files that the page saves."""

from pathlib import PurePath
from typing import Any

import pandas as pd

from abm.experiments.estimates import as_row
from abm.io import files
from abm.scenario.definition import Scenario
from abm.server.live import Live
from abm.server.tabs import Tab


def download(what: str, live: Live, scenario: Scenario, tab: Tab) -> tuple[str, str]:
    """The name and text of the scenario (toml), the results (csv, json) or the open view's rows."""
    stem = PurePath(scenario.source).stem
    if what == "toml":
        return f"{stem}.toml", scenario.to_toml()
    if what == "view":
        return f"{stem}-{tab.name.lower()}.csv", files.to_csv(pd.DataFrame(tab.figures()))
    results = _results(live)
    if what == "json":
        return f"{stem}-results.json", files.to_json(results)
    sizes = {key: results[key] for key in ("decisions", "trials", "seed")}
    rows = [{"rule": rule} | as_row(each) | sizes for rule, each in results["rules"].items()]
    return f"{stem}-results.csv", files.to_csv(pd.DataFrame(rows))


def _results(live: Live) -> dict[str, Any]:
    rules = {rule: each | live.counts(rule) for rule, each in live.stats["rules"].items()}
    return live.stats | {"rules": rules, "decisions": live.decisions, "versions": files.versions()}

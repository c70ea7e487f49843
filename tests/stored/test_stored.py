"""Files saved in each format version still open, and mean the same. The votes are simulated."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import abm


def stored(name):
    """Each format's folder that holds this kind of file."""
    found = sorted(path.parent for path in Path(__file__).parent.glob(f"format-*/{name}"))
    return pytest.mark.parametrize("folder", found, ids=lambda folder: folder.name)


@stored("scenario.toml")
def test_a_scenario(folder):
    rules = abm.run(folder / "scenario.toml", exact=True).rules
    assert rules["quorum"]["loss"] == pytest.approx(0.176422)


@stored("panel.json")
def test_a_fitted_panel(folder):
    decided = abm.decide(folder / "panel.json", folder / "votes.csv")
    before = pd.read_csv(folder / "decisions.csv")
    assert list(decided["decision"]) == list(before["decision"])
    assert list(decided["probability"]) == pytest.approx(list(before["probability"]), abs=1e-8)
    assert list(decided.get("refer", [])) == list(before.get("refer", []))


@stored("sweep")
def test_a_sweep(folder, tmp_path):
    table = abm.redraw(shutil.copytree(folder / "sweep", tmp_path / "sweep")).to_frame()
    assert list(table[table["rule"] == "majority"]["loss"]) == pytest.approx([0.25, 0.15625])

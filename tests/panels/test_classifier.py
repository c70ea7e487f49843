import runpy
import sys

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

import abm
from abm.panels import classifier


@pytest.fixture(scope="module")
def gappy(wide):
    table, truth = wide([0.9, 0.8, 0.7, 0.7], cases=200)
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.3).astype(float)
    table.iloc[5] = np.nan
    return table, truth


def test_the_checks_of_scikit_learn():
    statuses = [x["status"] for x in check_estimator(abm.PanelClassifier(), on_skip=None)]
    assert statuses.count("passed") > 50


def test_it_agrees_with_decide_in_any_coding_and_order_of_rows(gappy):
    (table, truth), costs = gappy, {"loss.false_negative": 4}
    new = table.sample(frac=1, random_state=0)
    expected = abm.decide(abm.fit(table, truth=truth, changes=costs), new, tell=lambda _: None)
    words = {1: "spam", 0: "ham"}
    codings = [
        (lambda x: x.to_numpy(), truth),
        (lambda x: 2 * x - 1, 2 * truth - 1),
        (lambda x: x.astype("boolean"), truth),
        (lambda x: x.map(words.get), truth.astype(int).map(words)),
    ]
    for code, y in codings:
        model = abm.PanelClassifier(costs).fit(code(table), y)
        chance = model.predict_proba(code(new))[:, 1]
        assert chance == pytest.approx(expected["probability"].to_numpy(), abs=1e-8)
        assert ((model.predict(code(new)) == y.max()) == (chance > 1 / 5)).all()


@pytest.mark.parametrize("code", [-1, 99])
def test_a_code_for_no_answer_is_not_taken_for_a_vote(gappy, code):
    table, truth = gappy
    with pytest.raises(abm.InputError, match="make that one NaN"):
        abm.PanelClassifier().fit(table.fillna(code), truth)
    with pytest.raises(abm.InputError, match="code the votes as in the fit"):
        abm.PanelClassifier().fit(table, truth).predict(table.fillna(code))


def test_without_scikit_learn_the_name_imports_and_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    kind = runpy.run_path(classifier.__file__)["PanelClassifier"]
    with pytest.raises(ImportError, match=r'pip install "\.\[sklearn\]" in the project'):
        kind()

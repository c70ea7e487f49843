"""A panel as a scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from abm.config.errors import InputError, some
from abm.io.tables import NO, YES, Column, as_label
from abm.panels.budget import Budget
from abm.panels.deciding import evaluate
from abm.panels.evaluation import PanelEvaluation
from abm.panels.fitting import fit_table
from abm.panels.panel import RECALIBRATED
from abm.panels.tables import VoteTable
from abm.task import Costs, Loss

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError:  # `from abm import *` and `help(abm)` must work without the extra

    class ClassifierMixin:  # type: ignore[no-redef]
        pass

    class BaseEstimator:  # type: ignore[no-redef]
        def __new__(cls, *args: Any, **kwargs: Any) -> Self:
            cure = 'run pip install ".[sklearn]" in the project\'s folder'
            raise ImportError(f"abm.PanelClassifier needs scikit-learn 1.6 or later; {cure}")


class PanelClassifier(ClassifierMixin, BaseEstimator):
    """The `recalibrated` rule as a scikit-learn classifier. It needs the `sklearn` extra.

    `X` has a row for each case and a column for each member, with NaN for an absence. Votes are
    1/0, 1/-1, true/false, yes/no, or the classes of `y`, of which the second in order is the
    positive one. Other numbers are scores: above the middle of their range is a yes, and further
    from it is surer.

    Parameters
    ----------
    changes
        The costs and the prevalence, as for `fit`. `predict` makes the cheaper bet.
    keep
        Keep the best so many members.
    seed
        Deals the cases into folds.

    Examples
    --------
    >>> table = abm.simulate_votes("experts-and-novices", 300)
    >>> X = table.pivot(index="case", columns="member", values="vote")
    >>> y = table.groupby("case")["truth"].first()
    >>> abm.PanelClassifier(keep=3).fit(X, y).predict_proba(X).shape
    (300, 2)
    """

    def __init__(
        self, changes: Mapping[str, Any] | None = None, keep: int | None = None, seed: int = 0
    ) -> None:
        self.changes = changes
        self.keep = keep
        self.seed = seed

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from each row's truth. `result_` is then what `abm.fit` would return."""
        X, y = validate_data(self, X, y, dtype=None, ensure_all_finite=False)
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        if self.classes_.size != 2:
            found = "one class" if self.classes_.size == 1 else f"{self.classes_.size} classes"
            raise InputError(f"Only binary classification is supported. y has {found}; give two")
        values = self._numbers(X)
        given = np.unique(values[~np.isnan(values)])
        if not given.size:
            raise InputError("X: has no votes; every cell is empty")
        if _has_a_code(given):
            cure = "one may mean no answer; make that one NaN"
            raise InputError(f"X: holds just {some(given.tolist())}, so {cure}")
        self._scored = not _are_votes(given)
        self._middle = (given[0] + given[-1]) / 2 if self._scored else 0.5
        self._range = given[0], given[-1]
        table = self._table(values, (2 * classes - 1).astype(np.int8))
        costs = Costs(Loss()).with_changes(self.changes)
        self.result_ = fit_table(table, costs, Budget.of(self.keep), self.seed)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, in the order of the rows."""
        decisions = self._evaluate(X).decisions(RECALIBRATED)
        return self.classes_[decisions.astype(int)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's chance of each of `classes_`."""
        chance = self._evaluate(X).probability
        return np.column_stack([1 - chance, chance])

    def _evaluate(self, X: Any) -> PanelEvaluation:
        check_is_fitted(self, "result_")
        X = validate_data(self, X, reset=False, dtype=None, ensure_all_finite=False)
        values = self._numbers(X)
        given = np.unique(values[~np.isnan(values)])
        if not self._scored and not _are_votes(np.union1d(given, self._range)):
            raise InputError(f"X: holds {some(given.tolist())}; code the votes as in the fit")
        fitted, table = self.result_.fitted, self._table(values, np.zeros(len(values), np.int8))
        return evaluate(fitted, table, fitted.panel.task)[1]

    def _numbers(self, X: np.ndarray) -> np.ndarray:
        """With 1 and 0 for words, and NaN for an absence."""
        if X.dtype.kind not in "biuf":
            rows = np.arange(X.size) // X.shape[1] + 1
            column = Column.of("X", "vote", rows, pd.Series(X.ravel(), dtype=object))
            words = dict.fromkeys(YES, "1") | dict.fromkeys(NO, "0")
            words |= dict(zip(map(as_label, self.classes_), "01", strict=True))
            texts = [x if x.lstrip("-").isdigit() else words.get(x, x) for x in column.labels]
            X = replace(column, texts=np.array(texts, dtype=object)).numbers().reshape(X.shape)
        if np.isinf(X).any():
            raise InputError("X: holds inf; give a vote or a score, or NaN for an absence")
        return X.astype(float)

    def _table(self, values: np.ndarray, truth: np.ndarray) -> VoteTable:
        case, member = np.nonzero(~np.isnan(values))
        lead = values[case, member] - self._middle
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return VoteTable(
            source="X",
            cases=np.arange(len(values)).astype(str).astype(object),
            members=np.array([*map(str, names)], dtype=object),
            truth=truth,
            case=case,
            member=member,
            vote=np.where(lead > 0, 1, -1).astype(np.int8),
            # Above 1, so that it is read by rank and never as a probability.
            confidence=2 + np.abs(lead) if self._scored else None,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags.multi_class = False
        return tags


def _are_votes(values: np.ndarray) -> bool:
    return set(values) <= {0, 1} or set(values) <= {-1, 1}


def _has_a_code(values: np.ndarray) -> bool:
    """Whether they are votes and one number more, such as -1 or 99, that is no grade."""
    if values.size != 3 or values.tolist() == [0, 1, 2]:
        return False
    return _are_votes(values[:2]) or _are_votes(values[1:])

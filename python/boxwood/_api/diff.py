"""Comparison of two rule sets."""

import json
import os
from typing import Any

from boxwood import _core
from boxwood._api.arguments import validate_arguments
from boxwood._api.results import Result
from boxwood._api.rule_set import RuleSet, to_rule_set
from boxwood._data.dataset import make_dataset
from boxwood._data.tables import align_labels, to_table


class Diff(Result):
    """The result of `boxwood.diff`. Printing it shows the changed rules and the rows whose prediction changed."""

    def __init__(self, text: str, document: str) -> None:
        self._text = text
        self._document = document

    def __str__(self) -> str:
        return self._text.rstrip("\n")

    @property
    def summary(self) -> dict[str, Any]:
        """`rows`, `rows_changed`, `share_changed`, and the numbers of rules `kept`, `changed`, `removed`, `added`."""
        return dict(self.to_dict()["summary"])

    def to_dict(self) -> dict[str, Any]:
        """Return the output of `boxwood diff --json`: `summary`, `rules` and `answers`. Rows are counted from 1."""
        return dict(json.loads(self._document))


@validate_arguments
def diff(
    old: RuleSet | str | os.PathLike[str],
    new: RuleSet | str | os.PathLike[str],
    X: Any,
    *,
    sample_weight: Any = None,
    threads: int | None = None,
) -> Diff:
    """Compare two rule sets or rule files: their rules, and their predictions for `X`."""
    old, new = to_rule_set(old), to_rule_set(new)
    dataset = make_dataset(
        to_table(align_labels(X, old._core.schema), threads=threads), None, old._outcome.task, sample_weight
    )
    return Diff(*_core.diff(old._core, new._core, dataset, threads))

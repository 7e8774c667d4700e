"""Scoring a rule set on a table."""

import json
import os
from collections.abc import Sequence
from typing import Any

from boxwood import _core
from boxwood._api.arguments import validate_arguments
from boxwood._api.model import to_model
from boxwood._api.options import make_decision_options, to_list
from boxwood._api.results import Result, make_frame
from boxwood._api.rule_set import RuleSet, to_rule_set
from boxwood._data.dataset import make_dataset
from boxwood._data.tables import align_labels, to_table
from boxwood._distributed.dask_jobs import score_partitions
from boxwood._distributed.partitions import DatasetArguments, is_dask, select_columns


class Score(Result):
    """The result of `boxwood.score`. Printing it shows the rules, the confusion matrix and per-class metrics."""

    def __init__(self, core: _core.Score, rules: _core.RuleSet) -> None:
        self._core = core
        self._rules = rules

    def __str__(self) -> str:
        return str(self._core.to_document(self._rules).text()).rstrip("\n")

    def _to_html(self) -> str:
        return str(self._core.to_document(self._rules).html())

    @property
    def summary(self) -> dict[str, Any]:
        """The size, `rows`, `fidelity`, `rule_accuracy`, `model_accuracy`, `never_fire` and `never_decide`."""
        return dict(self.to_dict()["summary"])

    def to_dict(self) -> dict[str, Any]:
        """As `boxwood score --json` prints: `summary`, `rules`, `against_target`, `against_model`, `segments`."""
        return dict(json.loads(self._core.to_json(self._rules)))

    def to_frame(self, backend: str | None = None) -> Any:
        """Return a data frame with one row per rule and one for `otherwise`, like `RuleSet.to_frame`."""
        rules = self.to_dict()["rules"]
        return make_frame({name: [rule[name] for rule in rules] for name in rules[0]}, backend)


@validate_arguments
def score(
    rules: RuleSet | str | os.PathLike[str],
    X: Any,
    y: Any = None,
    *,
    model: Any = None,
    sample_weight: Any = None,
    by: Any = None,
    groups: Any = None,
    period: str = "month",
    threshold: float | None = None,
    flag_rate: float | None = None,
    positive: Any = None,
    bands: Sequence[float] | None = None,
    band_names: Sequence[Any] | None = None,
    threads: int | None = None,
) -> Score:
    """Score rules on a table: the rows that each rule covers and decides, and its accuracy, with 95% intervals.

    The model's scores are converted to predictions by the decision policy stored with the rules. `threshold`,
    `flag_rate`, `positive`, `bands` and `band_names` override that policy, and mean the same as in `extract`.

    Args:
        rules: A rule set, or the path of a rule file or of rules as text.
        X: The rows to score. A Dask data frame is scored partition by partition, with the same result.
        y: True labels or target values, to compute accuracy. For a Dask data frame, it may be a column name.
        model: Any model that `extract` accepts, to compute fidelity.
        sample_weight: A column name, or one weight per row.
        by: Column names, or one value per row. Metrics are also computed for each level, period or quintile.
        groups: Another name for `by`, as in `extract`.
        period: How dates in `by` are grouped: "year", "quarter", "month" or "day".
        threads: Number of threads; by default one per core.
    """
    if by is not None and groups is not None:
        raise _core.OptionError("by and groups are the same option; pass only one of them")
    rules, by = to_rule_set(rules), groups if by is None else by
    if by is None and period != "month":
        raise _core.OptionError("period groups the dates in by; pass by, or omit period")
    X = align_labels(X, rules._core.schema)
    task = rules._core.model_task if bands is None or model is None else None
    decision_arguments = threshold, flag_rate, positive, bands, band_names
    if is_dask(X):
        if model is None and rules._columns:
            column_arguments = [
                argument for argument in (y, sample_weight, by) if isinstance(argument, str | list | tuple)
            ]
            X = select_columns(X, rules._columns.union(*map(to_list, column_arguments)))
        arguments = DatasetArguments(X, y, sample_weight, by)
        return Score(score_partitions(rules, arguments, model, task, decision_arguments, period, threads), rules._core)
    only_rules = model is None and by is None and sample_weight is None
    table = rules._to_table(X, threads) if only_rules else to_table(X, threads=threads)
    core_model = (
        None if model is None else to_model(model, *rules._select_predicted_rows(X, table), task, threads)._core
    )
    dataset = make_dataset(
        table, y, rules._core.model_task if core_model is None else core_model.schema.outcome.task, sample_weight, by
    )
    decision = make_decision_options(*decision_arguments)
    return Score(_core.score(rules._core, dataset, core_model, decision, period, threads), rules._core)

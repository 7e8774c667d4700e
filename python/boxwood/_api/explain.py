"""Local explanations of individual predictions."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from boxwood import _core
from boxwood._api.arguments import validate_arguments
from boxwood._api.model import to_model
from boxwood._api.options import Column, convert_options, get_column_name, make_decision_options, set_options, to_list
from boxwood._api.prove import LevelConverter, make_level_converter, set_proof_options
from boxwood._api.results import Result, make_frame
from boxwood._api.rule_set import RuleSet
from boxwood._core import InputError, OptionError
from boxwood._data.columns import format_level
from boxwood._data.tables import align_labels, to_outcome, to_table
from boxwood._estimators.learner_adapter import align_to_estimator
from boxwood._importers.black_box import check_other_rows


class Explanation(Result):
    """The result of `boxwood.explain`. It can be printed, and indexed or iterated if it has several rows."""

    def __init__(self, core: _core.Explanations, indices: range, convert_levels: LevelConverter) -> None:
        self._core = core
        self._convert_levels = convert_levels
        self._indices = indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, position: int) -> Explanation:
        row_index = self._indices[position]
        return Explanation(self._core, range(row_index, row_index + 1), self._convert_levels)

    def __iter__(self) -> Iterator[Explanation]:
        return (self[position] for position in range(len(self)))

    def __str__(self) -> str:
        return "\n\n".join(self._core.to_document(index).text() for index in self._indices).rstrip("\n")

    def _to_html(self) -> str:
        return "<hr>\n".join(self._core.to_document(index).html() for index in self._indices)

    def to_dict(self) -> dict[str, Any]:
        """For a single row, return the rule (`if`, `then`), the prediction (`answer`), ranked `reasons` and more."""
        if len(self) != 1:
            raise OptionError(f"this explanation has {len(self)} rows; use to_dicts, or index it first")
        return self.to_dicts()[0]

    def to_dicts(self) -> list[dict[str, Any]]:
        """Return the result of `to_dict` for each row."""
        entries = [json.loads(self._core.to_json(index)) for index in self._indices]
        for entry in entries:
            if change := entry.get("counterfactual"):
                change["columns"] = self._convert_levels(change["columns"])
        return entries

    def to_frame(self, backend: str | None = None) -> Any:
        """Return a data frame with the prediction, rule, metrics and ranked reasons of each explained row."""
        entries = self.to_dicts()
        reasons = [[reason["condition"] for reason in entry["reasons"]] for entry in entries]
        columns = {name: [entry[name] for entry in entries] for name in ("answer", "kind")}
        columns["if"] = [" and ".join(row_reasons) for row_reasons in reasons]
        for name in ("precision", "coverage"):
            columns[name] = [entry.get("test", {}).get(name) for entry in entries]
        for rank in range(max(map(len, reasons))):
            columns[f"reason_{rank + 1}"] = [
                row_reasons[rank] if rank < len(row_reasons) else None for row_reasons in reasons
            ]
        return make_frame(columns, backend)


def _resolve_rows(
    row: Any, table: _core.Table | None, schema: _core.Schema | None
) -> tuple[_core.Table, list[int] | None]:
    """Return a table and the indices of the rows to explain in it, or None for all rows."""
    if isinstance(row, int | np.integer | range) and not isinstance(row, bool):
        row_count = 0 if table is None else table.row_count
        row_indices = list(row) if isinstance(row, range) else [int(row)]
        if table is None or not all(-row_count <= index < row_count for index in row_indices):
            raise InputError(f"row is {row!r}, which is out of range; X has {row_count} rows, counted from 0")
        return table, [index % row_count for index in row_indices]
    if hasattr(row, "iloc") and row.ndim == 1:
        row = row.to_frame().T.infer_objects()
    elif isinstance(row, Mapping):
        row = make_frame({name: [value] for name, value in row.items()})
    elif isinstance(row, list | tuple | np.ndarray) and np.ndim(row) == 1:
        if table is not None and len(row) != len(table.names):
            raise InputError(
                f"a flat list is the values of one row, but it has {len(row)} and X has {len(table.names)} columns; "
                "for several rows, pass a table of them or a range"
            )
        row = row[None] if isinstance(row, np.ndarray) else [row]
    if table is not None:
        schema = _core.Schema(table.features, to_outcome([]), table.named)
    rows = to_table(row if schema is None else align_labels(row, schema))
    rows.source = "the rows to explain"
    return rows, None


def _to_column_names(names: Column | Sequence[Column] | None) -> list[str]:
    return [get_column_name(name) for name in to_list(names)]


def _load_if_rules(source: Any) -> RuleSet | None:
    if isinstance(source, str | os.PathLike) and (loaded := _core.load_if_rules(source)) is not None:
        return RuleSet(loaded)
    return source if isinstance(source, RuleSet) else None


@validate_arguments
def explain(
    model: Any,
    X: Any,
    row: Any,
    *,
    rules: RuleSet | str | os.PathLike[str] | None = None,
    criterion: Literal["short", "fidex"] = "short",
    precision: float = 0.95,
    max_conditions: int = 8,
    tolerance: float | None = None,
    proved: bool = False,
    within: Literal["all", "data"] = "all",
    missing: bool | None = None,
    time_limit: float = 5,
    counterfactual: bool = False,
    to: Any = None,
    may_change: Column | Sequence[Column] | None = None,
    fixed: Column | Sequence[Column] | None = None,
    only_up: Column | Sequence[Column] | None = None,
    only_down: Column | Sequence[Column] | None = None,
    threshold: float | None = None,
    flag_rate: float | None = None,
    positive: Any = None,
    bands: Sequence[float] | None = None,
    band_names: Sequence[Any] | None = None,
    ordered: Mapping[Column, Sequence[Any]] | None = None,
    display_names: Mapping[Column, str] | None = None,
    task: str | None = None,
    test_share: float = 0.2,
    one_hot: bool = True,
    seed: int = 0,
    threads: int | None = None,
) -> Explanation:
    """Explain the predictions for individual rows by local rules and, optionally, counterfactuals.

    Args:
        model: Any model that `extract` accepts; or a rule set, to explain its own predictions.
        X: Rows representative of the model's inputs. Not needed to explain a rule set alone.
        row: A table of one or more rows; one row as a dict, a Series or a flat array; or an index into `X`, counted
            from 0, or a `range` of them.
        rules: Explain the model by these rules where they agree with it, and by a new local rule elsewhere.
        criterion: "short" minimizes the number of conditions, on real and synthetic rows. "fidex" is the method of the
            DIMLP authors.
        precision: Target fraction of the rows covered by a short rule that have the same prediction as the explained
            row.
        max_conditions: Maximum number of conditions in a short rule.
        tolerance: For regression, the maximum difference from the row's prediction; by default half a standard
            deviation.
        proved: Return a rule within which the prediction provably cannot change. For tree and DIMLP ensembles.
        within: "all" makes the proof cover every input, and "data" only those within the ranges of `X`.
        missing: Whether the proof covers missing values. By default it does, unless the estimator rejects them.
        time_limit: Time limit per proved rule in seconds, after which the current rule is returned and marked as not
            minimal.
        counterfactual: Search for the smallest change to the row that changes the model's prediction.
        to: Target class of the counterfactual, or `(low, high)` for regression.
        may_change: The only features that a counterfactual may change.
        fixed: Features that it may not change.
        only_up: Features that it may not decrease.
        only_down: Features that it may not increase.
        threshold: Predict whether the score of `positive` is at least this value. By default, the decision policy
            stored with the rules applies, or else the model's own prediction.
        flag_rate: Like `threshold`, with the threshold that flags at most this fraction of `X`.
        positive: The class whose score is used; by default 1 or True. On its own, it explains this class against the
            rest.
        bands: Cut points. The prediction is the band that contains the score or the regression value.
        band_names: Names of the bands, from low to high; one more than the cut points.
        ordered: Ordinal features with their levels from low to high, in addition to those of the rules and of ordered
            pandas categories.
        display_names: Display names of columns, in addition to those stored with the rules.
        task: "classification" or "regression", if `model` is a function.
        test_share: Fraction of `X` held out to evaluate the rule.
        one_hot: Whether to detect one-hot encoded columns.
        seed: The same seed gives the same result, unless a time limit ends a proof.
        threads: Number of threads; by default one per core.
    """
    options = _core.ExplainOptions()
    values = {"criterion": criterion, "precision": precision, "max_conditions": max_conditions, "tolerance": tolerance}
    values |= {"proved": proved, "time_limit": time_limit, "counterfactual": counterfactual, "test_share": test_share}
    decision = make_decision_options(threshold, flag_rate, positive, bands, band_names)
    set_proof_options(
        options, model if proved else None, within, missing, one_hot, seed=seed, decision=decision, **values
    )
    changes = options.changes
    changes.may_change, changes.fixed = _to_column_names(may_change), _to_column_names(fixed)
    changes.only_up, changes.only_down = _to_column_names(only_up), _to_column_names(only_down)
    changes.to = [format_level(label) for label in to_list(to)]

    set_options(options, **convert_options(ordered=ordered, display_names=display_names))

    rule_set, core_model = _load_if_rules(model if rules is None else rules), None
    X = align_to_estimator(X, model) if rule_set is None else align_labels(X, rule_set._core.schema)
    table = None if X is None else to_table(X, threads=threads)
    rows, row_indices = _resolve_rows(row, table, None if rule_set is None else rule_set._core.schema)
    if rule_set is None and rules is not None:
        raise OptionError("rules must be a RuleSet, or the path of rules")
    if rule_set is None or rules is not None:
        if table is None:
            raise InputError("to explain a model, pass X: rows representative of its inputs")
        core_model = to_model(model, X, table, task, threads)._core
        check_other_rows(model, core_model, X, table, row, rows)
    elif task is not None:
        raise OptionError("task applies only to the explanation of a model; pass the model too, or omit task")
    core = _core.explain(
        core_model, None if rule_set is None else rule_set._core, table, rows, row_indices, options, threads
    )
    if row_indices is not None or len(core) > 1:
        core.numbers = row_indices or list(range(len(core)))
    return Explanation(core, range(len(core)), make_level_converter(X))

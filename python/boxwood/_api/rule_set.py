"""The `RuleSet` class and `load`."""

import json
import os
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boxwood import _core
from boxwood._api.arguments import validate_arguments
from boxwood._api.model import Model, import_model, to_model
from boxwood._api.results import Result, make_frame
from boxwood._data.tables import align_labels, get_class_labels, to_labels, to_table
from boxwood._distributed.partitions import is_dask, map_predictions, map_probabilities, select_columns
from boxwood._importers.rebuild_check import take_rows


class RuleSet(Result):
    """An ordered set of rules. The first rule that fires decides a row; if none fires, `otherwise` does.

    Print it to see the rules and their metrics. Prediction needs neither the model nor the training data.
    """

    def __init__(self, core: _core.RuleSet, classes: NDArray[Any] | None = None) -> None:
        self._core = core
        self._classes = classes
        self._schema = schema = core.schema
        self._outcome = schema.outcome
        self._tested_features = [index for index, is_tested in enumerate(core.tested_features()) if is_tested]
        features = schema.features
        names = {
            name for index in self._tested_features for name in (features[index].name, *features[index].indicators)
        }
        self._columns = names if schema.named else None
        self._is_grouped = any(feature.indicators for feature in features)

    @classmethod
    def from_text(cls, text: str) -> RuleSet:
        """Parse printed or hand-written rules. A syntax error raises an `InputError` with line and column."""
        return cls(_core.rules_from_text(text, "the rules"))

    def __len__(self) -> int:
        """The number of rules, not counting `otherwise`."""
        return int(self._core.rule_count)

    def __str__(self) -> str:
        return str(self._core.format_summary()).rstrip("\n")

    def _to_html(self) -> str:
        return str(_core.rules_html(self._core))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._core.to_json(), self._classes)

    @property
    def n_conditions(self) -> int:
        """The number of conditions: 1 for each bound, listed category level, `is missing` and `or missing`."""
        return int(self._core.condition_count)

    @property
    def classes_(self) -> NDArray[Any]:
        """The class labels, in the order of the columns of `predict_proba`."""
        if self._outcome.task == _core.Task.regression:
            raise AttributeError("regression rules have no classes")
        return get_class_labels(self._outcome) if self._classes is None else self._classes

    @property
    def summary(self) -> dict[str, Any]:
        """Size and metrics: `rules`, `conditions`, `fidelity`, `rule_accuracy`, `shortfalls` and more.

        Rules written or edited by hand have only their size.
        """
        return dict(self.to_dict().get("summary", {"rules": len(self), "conditions": self.n_conditions}))

    def _to_table(self, X: Any, threads: int | None) -> _core.Table:
        return to_table(
            align_labels(X, self._schema), self._columns, None if self._is_grouped else self._tested_features, threads
        )

    def _select_predicted_rows(self, X: Any, table: _core.Table) -> tuple[Any, _core.Table]:
        """Return `X` and its core table without the rows that get no prediction, as the model rejects those.

        If no row would remain, all are returned.
        """
        if not self._core.has_required_features:
            return X, table
        rows = np.delete(np.arange(table.row_count), self._core.find_rows_without_prediction(table))
        if len(rows) in (0, table.row_count):
            return X, table
        selected = table.take(rows.astype(np.uint32))
        return selected if isinstance(X, _core.Table) else take_rows(X, rows), selected

    def predict(self, X: Any, *, threads: int | None = None) -> Any:
        """Predict one label or value per row, as an array, or as a Dask series for a Dask data frame.

        Columns are matched by name, or by position if either side has no names. If a row is missing a value that the
        model requires, its prediction is None, or NaN for regression.
        """
        if is_dask(X):
            predict = partial(self.predict, threads=threads or 1)
            return map_predictions(
                predict, select_columns(X, self._columns), "prediction", getattr(self, "classes_", None)
            )
        predictions = self._core.predict(self._to_table(X, threads), threads)
        if self._outcome.task == _core.Task.regression or not self._core.has_required_features:
            return to_labels(predictions, self._outcome, self._classes)
        is_absent = np.isnan(predictions)
        if not is_absent.any():
            return to_labels(predictions, self._outcome, self._classes)
        labels = to_labels(np.where(is_absent, 0, predictions), self._outcome, self._classes).astype(object)
        labels[is_absent] = None
        return labels

    def predict_proba(self, X: Any, *, threads: int | None = None) -> Any:
        """Return the model's mean class probabilities for each row's deciding rule, or NaN if it has no prediction.

        For bands, and for a model without probabilities, these are the fractions of the model's predictions instead.
        """
        if is_dask(X):
            if self._outcome.task == _core.Task.regression:
                raise _core.OptionError("regression rules have no class probabilities")
            predict = partial(self.predict_proba, threads=threads or 1)
            return map_probabilities(predict, select_columns(X, self._columns), self.classes_)
        return self._core.predict_probabilities(self._to_table(X, threads), threads).reshape(
            -1, len(self._outcome.classes)
        )

    def deciding_rule(self, X: Any, *, threads: int | None = None) -> Any:
        """Return the number of the rule that decides each row, counted from 1 as printed.

        It is 0 for `otherwise`, and -1 for a row without a prediction.
        """
        if is_dask(X):
            predict = partial(self.deciding_rule, threads=threads or 1)
            return map_predictions(predict, select_columns(X, self._columns), "rule", np.empty(0, np.int64))
        numbers = np.array([*range(1, len(self) + 1), 0, -1], np.int64)
        return numbers.take(self._core.find_deciding_rules(self._to_table(X, threads), threads))

    def to_dict(self) -> dict[str, Any]:
        """Return the contents of the rule file."""
        return dict(json.loads(self._core.to_json()))

    def to_frame(self, backend: str | None = None) -> Any:
        """Return a data frame with one row per rule and one for `otherwise`, with their metrics on the reported rows.

        `backend` is "pandas", "polars" or "pyarrow"; by default, the first of them that is installed.
        """
        document = self.to_dict()
        entries = [*document["rules"], {"then": document["otherwise"], **document["otherwise_details"]}]
        columns: dict[str, list[Any]] = {
            "rule": [*range(1, len(self) + 1), 0],
            "if": [*self._core.format_conditions(), "otherwise"],
            "then": [entry["then"] for entry in entries],
        }
        if "summary" in document:
            metrics = [entry.get("test", entry["search"]) for entry in entries]
            columns["covered"] = [rule["covered"] for rule in metrics]
            columns["decided"] = [rule["decided"] for rule in metrics]
            columns["coverage"] = [
                rule.get("weight", rule["covered"]) / document["summary"]["rows"] for rule in metrics
            ]
            metric = "precision" if document["task"] == "classification" else "typical_error"
            columns[metric] = [rule[metric] for rule in metrics]
            metric = "decided_agreement" if document["task"] == "classification" else "decided_rmse"
            columns[metric] = [rule[metric] for rule in metrics]
            for rate in ("mean_score", "observed", "lift") if "decision" in document else ():
                columns[rate] = [rule.get(rate) for rule in metrics]
            if document["made"]["seeds"] > 1:
                columns["recurs"] = [entry.get("recurs") for entry in entries]
        columns["id"] = [entry.get("id") for entry in entries]
        return make_frame(columns, backend)

    def export(
        self,
        to: str,
        *,
        dialect: str | None = None,
        table: str | None = None,
        name: str | None = None,
        target: str | None = None,
        by: str | None = None,
        period: str | None = None,
        weight: str | None = None,
        columns: Mapping[str, str] | None = None,
        duration_unit: str | None = None,
    ) -> str:
        """Export the rules. Generated code and SQL give the same prediction and deciding rule on every row.

        Args:
            to: "text", "markdown", "csv", "sql", "python", "c", "cpp", "java", "html" for the report, or
                "sql-monitor" for a query that counts each rule's coverage and hit rate.
            dialect: SQL dialect: "sqlite" (the default), "postgresql", "duckdb" or "spark".
            table: The table that SQL reads, as "name" or "schema.name"; by default "data".
            name: The prefix in C, the namespace in C++ or the class in Java; by default "rules", in Java "Rules".
            target: For "sql-monitor", the column of true labels; by default the target column of the rules.
            by: For "sql-monitor", the column to group the counts by.
            period: Group the dates in `by` by "year", "quarter", "month" or "day".
            weight: For "sql-monitor", the column of sample weights.
            columns: For SQL, a mapping from feature names to database column names, where they differ.
            duration_unit: For SQL, the unit of durations that are stored as numbers: "s", "ms", "us" or "ns".
        """
        options = (dialect, table, name, target, by, weight, period, dict(columns or {}), duration_unit)
        return str(_core.export(self._core, to, *options))

    def report(self, path: str | os.PathLike[str], *, rows: Any = None, model: Any = None, max_rows: int = 20) -> None:
        """Write the report as a self-contained HTML file. It contains no data rows unless `rows` is given.

        Args:
            path: Output path. If writing fails, an existing file is left unchanged.
            rows: A table from which the report shows `max_rows` rows as interactive examples.
            model: If given, the report shows the rows on which the rules differ most from this model.
            max_rows: Maximum number of rows to show, at most 1,000.
        """
        if rows is None and model is not None:
            raise _core.OptionError("model is only used to select from rows; pass rows too, or omit model")
        if rows is None and max_rows != 20:
            raise _core.OptionError("max_rows limits the rows shown; pass rows too, or omit max_rows")
        rows = align_labels(rows, self._schema)
        table = None if rows is None else to_table(rows)
        if model is not None and table is not None:
            rows, table = self._select_predicted_rows(rows, table)
            model = to_model(model, rows, table, self._core.model_task)._core
        _core.write_report(self._core, path, table, model, max_rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rule file. If writing fails, an existing file is left unchanged."""
        self._core.save(path)


def to_rule_set(rules: RuleSet | str | os.PathLike[str]) -> RuleSet:
    return rules if isinstance(rules, RuleSet) else RuleSet(_core.load_rules(rules))


def _unpickle(text: str, classes: NDArray[Any] | None) -> RuleSet:
    return RuleSet(_core.rules_from_text(text, "the pickled rules"), classes)


@validate_arguments
def load(path: str | os.PathLike[str]) -> RuleSet | Model:
    """Load a rule file, rules as text, or any model file that `import_model` accepts."""
    if (rules := _core.load_if_rules(path)) is not None:
        return RuleSet(rules)
    return import_model(path)

"""Extracts rules from a fitted model."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from boxwood import _core
from boxwood._api.arguments import validate_arguments
from boxwood._api.model import to_model
from boxwood._api.options import Column, get_option_tables, make_extract_options, validate_count
from boxwood._api.rule_set import RuleSet
from boxwood._core import OptionError
from boxwood._data.dataset import get_auxiliary_columns, is_column_selection, make_dataset
from boxwood._data.tables import align_labels, to_table
from boxwood._distributed.dask_jobs import Sampler
from boxwood._distributed.partitions import DatasetArguments, is_dask
from boxwood._estimators.learner_adapter import align_to_estimator
from boxwood._importers.black_box import check_other_rows

_DEFAULT_TEST_SHARE = 0.2


def _parse_test_argument(test: Any, inputs: DatasetArguments) -> DatasetArguments | None:
    """The test rows inherit the training rows' groups, and their target if it names a column of both tables."""
    if test is None:
        return None
    if isinstance(test, tuple) and len(test) > 3:
        raise OptionError(f"test has {len(test)} items; expected a table, (X, y) or (X, y, weights)")
    X, y, weights = (*test, None, None)[:3] if isinstance(test, tuple) else (test, None, None)
    if y is None and isinstance(inputs.y, str) and is_dask(X) and inputs.y in getattr(X, "columns", ()):
        y = inputs.y
    return DatasetArguments(X, y, weights, inputs.groups)


def _make_test_dataset(test: DatasetArguments, table: _core.Table, task: _core.Task, weights: Any) -> _core.Dataset:
    """The test rows inherit `weights` if that names one of their columns."""
    inherits = test.weights is None and isinstance(weights, str) and weights in table.names
    return make_dataset(table, test.y, task, weights if inherits else test.weights, test.groups)


def _validate_sample(sample: Any, *tables: DatasetArguments | None) -> None:
    if sample is None or sample == "all":
        return
    if validate_count("sample", sample) == 0:
        raise OptionError("sample is 0; expected an integer >= 1, or 'all'")
    if not any(is_dask(inputs.X) for inputs in tables if inputs):
        raise OptionError("sample is for a Dask data frame; for a table in memory, pass only the rows to use")


@validate_arguments
def extract(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    test: Any = None,
    test_share: float = _DEFAULT_TEST_SHARE,
    test_latest: Any = None,
    sample: int | Literal["all"] | None = None,
    task: str | None = None,
    threshold: float | None = None,
    flag_rate: float | None = None,
    positive: Any = None,
    bands: Sequence[float] | None = None,
    band_names: Sequence[Any] | None = None,
    sample_weight: Any = None,
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    groups: Any = None,
    method: str = "compact",
    form: str = "set",
    max_rules: int | None = None,
    fidelity: float | None = None,
    price: float | None = None,
    max_rule_length: int | None = 6,
    min_support: int | Literal["auto"] = "auto",
    otherwise: Any = None,
    time_limit: float | None = None,
    exclude: Column | Sequence[Column] | None = None,
    monotone: Mapping[Column, int] | None = None,
    ordered: Mapping[Column, Sequence[Any]] | None = None,
    special: Mapping[Column, float | Sequence[float]] | None = None,
    linked: Sequence[Column | Sequence[Column]] | None = None,
    display_names: Mapping[Column, str] | None = None,
    one_hot: bool | Mapping[str, Sequence[Column]] = True,
    seed: int = 0,
    seeds: int = 1,
    threads: int | None = None,
) -> RuleSet:
    """Extract a small rule set that approximates a fitted model.

    Args:
        model: Any fitted estimator, a function of a table, a `boxwood.Model`, or the path of a model file.
        X: Rows representative of the model's inputs: a NumPy array, or a pandas, Polars, Arrow or Dask table.
        y: True labels or target values for `X`, used only to report accuracy. For a Dask table, it may be a column
            name.
        test: Test rows for the reported metrics, as a table, `(X, y)` or `(X, y, weights)`. They do not affect the
            rules.
        test_share: Without `test`, the fraction of `X` held out for the reported metrics.
        test_latest: A column name, or one timestamp per row. The latest rows are held out instead of random ones.
        sample: Number of rows to sample from a Dask table, keeping rare classes; by default 200,000, or fewer if it is
            wide.
        task: "classification" or "regression", if `model` is a function; an estimator declares its own task.
        threshold: Extract rules for the decision "the score of `positive` is at least this value".
        flag_rate: Like `threshold`, with the threshold that flags at most this fraction of `X`.
        positive: The class whose score is used; by default 1 or True. On its own, it extracts rules for this class
            only.
        bands: Cut points. The rules predict the band that contains the score or the regression value.
        band_names: Names of the bands, from low to high; one more than the cut points.
        sample_weight: A column name, or one weight per row. Weights apply to the search and to every metric.
        class_weight: The cost of missing each class, or "balanced". A higher weight trades precision for recall.
        groups: Column names, or one value per row. Flag rate and recall are reported for each group.
        method: The extraction method: "compact", "dimlp" or "paths".
        form: "set", in which each rule is valid on its own, or "list", which is ordered and shorter.
        max_rules: Maximum number of rules. The highest-fidelity rule set within this limit is returned.
        fidelity: Target fidelity on held-out rows, both overall and averaged over the classes. If it cannot be reached,
            the best rules found are returned, and `summary["shortfalls"]` reports it.
        price: Complexity penalty: the gain that a rule or condition must achieve. Lower gives more rules; by default
            0.001.
        max_rule_length: Maximum number of features that one rule tests; None for no limit.
        min_support: Minimum number of real rows that each rule covers; "auto" is 5, and fewer on tiny tables.
        otherwise: The default class, predicted for rows that no rule covers. The rules describe the other classes.
        time_limit: Time limit of the search in seconds, after which the best rules so far are returned.
        exclude: Columns that the model may read, but no rule may test.
        monotone: For each column, 1 if higher values may only favour `positive` (or a higher prediction), -1 for the
            opposite, and 0 for no constraint. By default, the model's own monotonic constraints.
        ordered: Ordinal features with their levels from low to high. Ordered pandas categories are detected
            automatically.
        special: For each column, the sentinel values that are codes rather than magnitudes, such as -1 for "never".
        linked: Groups of columns that a synthetic row copies together from one real row.
        display_names: The names under which columns appear in printed rules.
        one_hot: Whether to detect one-hot encoded columns, or a mapping from each feature name to its indicator
            columns.
        seed: The same seed gives the same rules, on any number of threads.
        seeds: Number of seeds to search with. With more than one, the result shows how often each rule recurs.
        threads: Number of threads; by default one per core.
    """
    arguments = locals()
    keywords = {name: arguments[name] for name in (*get_option_tables()["extract"], "one_hot")}
    if test is not None and test_share not in (0, _DEFAULT_TEST_SHARE):
        raise OptionError("test and test_share both choose the test rows; pass only one of them")
    options = make_extract_options(**keywords)
    inputs = DatasetArguments(X, y, sample_weight, groups, test_latest)
    test_rows = _parse_test_argument(test, inputs)
    _validate_sample(sample, inputs, test_rows)
    sampler = Sampler(model, task, (threshold, flag_rate, positive, bands, band_names), sample)
    search_sample = test_sample = None
    if is_dask(X):
        inputs, search_sample = sampler.sample_rows(inputs, seed, "the data")
    if test_rows and is_dask(test_rows.X):
        test_rows, test_sample = sampler.sample_rows(test_rows, options.test_sample_seed, "the test data")

    X = align_to_estimator(inputs.X, model)
    table = to_table(X, threads=threads)
    if test is not None and groups is not None and not is_column_selection(groups, table):
        raise OptionError("with test rows, groups must name columns that both tables have")

    imported = to_model(sampler.get_model(X, table), X, table, task, threads)
    outcome = imported._core.schema.outcome
    search = make_dataset(table, inputs.y, outcome.task, inputs.weights, inputs.groups)
    test_dataset = None
    if test_rows:
        test_X = align_labels(test_rows.X, _core.Schema(table.features, outcome, table.named))
        test_table = to_table(test_X, threads=threads)
        test_table.source = "the test data"
        check_other_rows(model, imported._core, X, table, test_X, test_table)
        test_dataset = _make_test_dataset(test_rows, test_table, outcome.task, sample_weight)
    data = _core.ExtractData(
        search, test_dataset, get_auxiliary_columns(inputs.times, table, "time"), search_sample, test_sample
    )
    rules = _core.extract(imported._core, data, options, threads)
    return RuleSet(rules, imported._classes if rules.schema.outcome.classes == outcome.classes else None)

"""The model-size study: how many features, and how large a model, a table needs."""

import json
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from boxwood import _core
from boxwood._api.arguments import validate_arguments, validate_methods
from boxwood._api.model import Model
from boxwood._api.options import Column, get_column_name, validate_count
from boxwood._api.rank import Ranking, validate_rank_options
from boxwood._api.results import Result, make_frame
from boxwood._data.columns import format_level
from boxwood._data.tables import to_table, to_target
from boxwood._distributed.parallel_jobs import JobPlan
from boxwood._estimators.default_classifiers import default_classifiers, name_classifiers, to_core_classifier


class Study(Result):
    """The result of `study`. Print it to see the tables and the conclusion."""

    def __init__(self, core: _core.Study) -> None:
        self._core = core

    def __str__(self) -> str:
        return str(self._core.text()).rstrip("\n")

    @property
    def ranking(self) -> Ranking:
        """The feature ranking on all rows."""
        return Ranking(self._core.ranking)

    @property
    def tree(self) -> Model:
        """The smallest tree that is comparable to the best model, or else to the best tree, trained on all rows."""
        return Model(self._core.tree)

    def to_dict(self) -> dict[str, Any]:
        """Return the output of `boxwood study --json`. `best` and `smallest` are the conclusion."""
        return dict(json.loads(self._core.to_json()))

    def to_frame(self, backend: str | None = None) -> Any:
        """Return a data frame with one row per evaluation, classifier, depth, subset and metric, like the CSV file."""
        document = self.to_dict()
        rows = [
            {"evaluation": evaluation}
            | {key: result[key] for key in ("classifier", "max_depth", "features", "leaves")}
            | {"metric": metric, "mean": distribution["mean"], "deviation": distribution["deviation"]}
            | dict(zip(("low", "high"), distribution["interval"], strict=True))
            for evaluation in ("comparison", "curves")
            for result in document[evaluation]
            for metric, distribution in result["metrics"].items()
        ]
        return make_frame({name: [row[name] for row in rows] for name in rows[0]}, backend)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the metrics as CSV. If writing fails, an existing file is left unchanged."""
        self._core.save_csv(path)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the plots as a self-contained HTML file, which contains no data rows."""
        self._core.save_html(path)


@validate_methods
class StudyPlan(JobPlan):
    """`study` in three steps, for running the folds elsewhere. It takes the same arguments, and can be pickled.

    With joblib: `plan.merge(Parallel()(delayed(plan.run)(job, threads=1) for job in range(len(plan))))`.
    """

    @validate_arguments
    def __init__(
        self,
        X: Any,
        y: Any,
        classifiers: Any = None,
        *,
        folds: int = 4,
        repeats: int | None = None,
        splits: int | None = None,
        max_depth: int = 6,
        metric: str = "auc",
        positive: Any = None,
        order: Sequence[Column] | None = None,
        trees: int = 500,
        tree_rows: int | None = None,
        task: str | None = None,
        seed: int = 0,
    ) -> None:
        self._data = X, y, task
        selected = default_classifiers(to_table(X).row_count) if classifiers is None else classifiers
        self._classifiers = name_classifiers(selected)
        self._ranking = validate_rank_options(trees, seed, tree_rows)
        order_columns = [] if order is None else [order] if isinstance(order, str) else order
        self._options = {
            "folds": validate_count("folds", folds),
            "repeats": None if repeats is None else validate_count("repeats", repeats),
            "splits": None if splits is None else validate_count("splits", splits),
            "max_depth": validate_count("max_depth", max_depth),
            "metric": str(metric),
            "positive": None if positive is None else format_level(positive),
            "order": [get_column_name(column) for column in order_columns],
        }
        self._job_count = int(self._plan.job_count)

    @cached_property
    def _plan(self) -> _core.StudyPlan:
        X, y, task = self._data
        table = to_table(X)
        options = _core.StudyOptions()
        options.ranking = _core.RankOptions(*self._ranking)
        for name, value in self._options.items():
            setattr(options, name, value)
        classifiers = [to_core_classifier(name, classifier, table) for name, classifier in self._classifiers]
        return _core.StudyPlan(table, to_target(y, task), classifiers, options)

    def run(self, job: int, *, threads: int | None = None) -> _core.StudyJob:
        """Run one job. The result can be pickled; its `order` lists the feature indices, best first in this job."""
        return self._plan.run_job(validate_count("job", job), threads)

    def merge(self, results: Iterable[_core.StudyJob], *, threads: int | None = None) -> Study:
        """Merge the results of all jobs, in any order."""
        return Study(self._plan.merge(list(results), threads))


@validate_arguments
def study(
    X: Any,
    y: Any,
    classifiers: Any = None,
    *,
    folds: int = 4,
    repeats: int | None = None,
    splits: int | None = None,
    max_depth: int = 6,
    metric: str = "auc",
    positive: Any = None,
    order: Sequence[Column] | None = None,
    trees: int = 500,
    tree_rows: int | None = None,
    task: str | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    threads: int | None = None,
) -> Study:
    """Compare classifiers and shallow trees on a third, two thirds and all of the features, ranked in each fold.

    Args:
        X: A NumPy array, or a pandas, Polars or Arrow table. Text and missing values need no preprocessing.
        y: Class labels.
        classifiers: scikit-learn classifiers and names of boxwood learners, as a list or a dictionary keyed by name; by
            default `default_classifiers()`. Other libraries' classifiers receive a numeric matrix, with text one-hot
            encoded and missing numbers imputed by the training median. A classifier that fails is omitted, and the
            result reports it.
        folds: Number of stratified folds.
        repeats: Number of cross-validation repeats; by default 10, and fewer above 1,000 rows.
        splits: Number of train/test splits for the curves of AUC against depth; by default 100, and fewer above 1,000
            rows.
        max_depth: Maximum tree depth on those curves.
        metric: Model selection metric: "accuracy", "precision", "sensitivity", "specificity", "mcc", "kappa" or "auc".
        positive: The positive class. With two classes, the default is the rarer text label or the higher number.
        order: Use the features in this order, followed by the remaining ones, instead of ranking them in each fold.
        trees: Number of trees in each of the two forests that rank the features.
        tree_rows: Number of training rows for each of those trees; by default all, or a sample above 10,000 rows.
        task: "classification" treats `y` as class labels, however many distinct numbers it has.
        seed: Seeds the folds, the ranking, boxwood's learners, and any estimator whose `random_state` is None.
        n_jobs: Number of joblib workers for the folds. By default, an enclosing `joblib.parallel_config` applies, such
            as one for Dask; without one, the folds run in this process. The result is the same.
        threads: Number of threads; by default one per core, or one per job under joblib.
    """
    plan = StudyPlan(
        X,
        y,
        classifiers,
        folds=folds,
        repeats=repeats,
        splits=splits,
        max_depth=max_depth,
        metric=metric,
        positive=positive,
        order=order,
        trees=trees,
        tree_rows=tree_rows,
        task=task,
        seed=seed,
    )
    if (results := plan._run_with_joblib(n_jobs, threads)) is not None:
        return plan.merge(results, threads=threads)
    return Study(plan._plan.run_all(threads))

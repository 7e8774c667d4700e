"""Cross-validation of learners and their rules, and the vote of rule sets."""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from boxwood import _core
from boxwood._api.arguments import validate_arguments, validate_methods
from boxwood._api.model import Model, to_model
from boxwood._api.options import get_option_tables, make_extract_options, validate_boolean, validate_count
from boxwood._api.results import Result, make_frame
from boxwood._api.rule_set import RuleSet
from boxwood._core import InputError, OptionError, Task
from boxwood._data.tables import get_class_labels, make_rebuilder, to_table, to_target
from boxwood._distributed.parallel_jobs import JobPlan
from boxwood._estimators.learner_adapter import (
    clone_with_seed,
    get_extraction_keywords,
    get_native_learner,
    learns_rules,
)

_ACTIVATION_COLUMNS = ("setup", "repeat", "fold", "rule", "if", "then", "covered", "agreeing", "correct")
_TRAINING_KEYS = {"learner", "smote"}


class Evaluation(Result):
    """The result of `evaluate`. Print it to see the table."""

    def __init__(self, core: _core.Evaluation) -> None:
        self._core = core

    def __str__(self) -> str:
        return str(self._core.text()).rstrip("\n")

    def to_dict(self) -> dict[str, Any]:
        """As `boxwood evaluate --json` prints: `summary`, `setups` and, if there are several, `comparison`."""
        return dict(json.loads(self._core.to_json()))

    @property
    def summary(self) -> dict[str, float | None]:
        """The mean of each metric for the first setup, or for the vote. Fractions are from 0 to 1."""
        return dict(self.to_dict()["summary"])

    def to_frame(self, backend: str | None = None) -> Any:
        """Return a data frame with one row per setup, repeat and fold, and one column per metric."""
        document = self.to_dict()
        fold_count = document["folds"]
        rows = [
            {"setup": setup["name"], "repeat": 1 + index // fold_count, "fold": 1 + index % fold_count, **metrics}
            for setup in document["setups"]
            for index, metrics in enumerate(setup["folds"])
        ]
        return make_frame({name: [row[name] for row in rows] for name in rows[0]}, backend)

    def activations(self, backend: str | None = None) -> Any:
        """Return a data frame with one row per rule of each fold.

        It counts the test rows `covered` by the rule, those `agreeing` with the model, and those that are `correct`.
        """
        rows = self._core.activations()
        return make_frame(
            {name: [row[index] for row in rows] for index, name in enumerate(_ACTIVATION_COLUMNS)}, backend
        )


def _make_fit_callback(
    estimator: Any, X: Any, full_table: _core.Table
) -> Callable[[_core.Table, _core.Target, int], _core.Model]:
    rebuild = make_rebuilder(X)

    def fit(table: _core.Table, target: _core.Target, seed: int) -> _core.Model:
        cloned = clone_with_seed(estimator, seed)
        labels = target.labels
        if target.outcome.task == Task.classification:
            labels = get_class_labels(target.outcome)[labels.astype(np.intp)]
        cloned.fit(rebuild(table), labels)
        # All of `X` serves to rebuild the test rows exactly, and to check that against the user's own.
        return to_model(cloned, X, full_table, target.outcome.task)._core

    return fit


def _make_extraction(config: Mapping[str, Any]) -> _core.ExtractOptions:
    keywords = {name: value for name, value in config.items() if name not in _TRAINING_KEYS}
    for name in keywords.keys() - ({*get_option_tables()["search"], "one_hot"} - {"seed"}):
        raise OptionError(f"evaluate has no option {name!r}; see help(boxwood.evaluate)")
    return make_extract_options(**keywords)


def _make_setups(X: Any, table: _core.Table, config: Mapping[str, Any]) -> list[_core.Setup]:
    learner, smote = config["learner"], validate_boolean("smote", config.get("smote", False))
    method = _make_extraction({**get_extraction_keywords(learner), **config})
    if (native := get_native_learner(learner, table)) is None:
        setup = _core.make_callback_setup(type(learner).__name__, _make_fit_callback(learner, X, table), smote)
        return [setup.with_extraction(method)]
    name, options = native
    if smote:
        options["smote"] = True
    if name == "vote":
        return list(_core.make_vote_setups(options, method))
    return [_core.make_native_setup(name, options, method)]


def _get_declared_task(learner: Any) -> Task | None:
    kind = learner.__sklearn_tags__().estimator_type if hasattr(type(learner), "__sklearn_tags__") else None
    return {"classifier": Task.classification, "regressor": Task.regression}.get(str(kind))


@validate_methods
class EvaluationPlan(JobPlan):
    """`evaluate` in three steps, for running the folds elsewhere. It takes the same arguments, and can be pickled.

    With joblib: `plan.merge(Parallel()(delayed(plan.run)(job, threads=1) for job in range(len(plan))))`.
    """

    @validate_arguments
    def __init__(
        self,
        learner: Any,
        X: Any,
        y: Any,
        *,
        folds: int = 10,
        repeats: int = 1,
        versus: Mapping[str, Any] | None = None,
        task: str | None = None,
        seed: int = 0,
        **options: Any,
    ) -> None:
        if versus is not None and (not isinstance(versus, Mapping) or "vote" in (learner, versus.get("learner"))):
            raise OptionError("versus takes a dict such as {'method': 'dimlp'}; a vote has its own baselines")
        self._config = {"learner": learner, **options}
        self._versus = None if versus is None else dict(versus)
        self._data = X, y, task or _get_declared_task(learner)
        self._fold_options = (
            validate_count("folds", folds),
            validate_count("repeats", repeats),
            validate_count("seed", seed),
        )
        self._job_count = int(self._plan.job_count)

    @cached_property
    def _plan(self) -> _core.CrossValidationPlan:
        X, y, task = self._data
        table = to_table(X)
        setups = _make_setups(X, table, self._config)
        if (versus := self._versus) is not None:
            # The options of one method do not apply to another.
            changes_method = "method" in versus or learns_rules(versus.get("learner"))
            kept = self._config.keys() & _TRAINING_KEYS if changes_method else self._config.keys()
            baseline = {name: self._config[name] for name in kept} | versus
            same_models = _TRAINING_KEYS.isdisjoint(versus) and not learns_rules(baseline["learner"])
            setups += (
                [setups[0].with_extraction(_make_extraction(baseline))]
                if same_models
                else _make_setups(X, table, baseline)
            )
        return _core.CrossValidationPlan(table, to_target(y, task), setups, *self._fold_options)

    def run(self, job: int, *, threads: int | None = None) -> list[_core.FoldScores]:
        """Run one job. The result can be pickled. It has an item per setup, with its metrics in `measures`."""
        return list(self._plan.run_job(validate_count("job", job), threads))

    def merge(self, results: Iterable[list[_core.FoldScores]]) -> Evaluation:
        """Merge the results of all jobs, given in their order."""
        return Evaluation(self._plan.merge(list(results)))


@validate_arguments
def evaluate(
    learner: Any,
    X: Any,
    y: Any,
    *,
    folds: int = 10,
    repeats: int = 1,
    smote: bool = False,
    versus: Mapping[str, Any] | None = None,
    task: str | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    threads: int | None = None,
    **extraction: Any,
) -> Evaluation:
    """Cross-validate a learner and the rules that describe its models. Nothing is fitted on a test fold.

    Args:
        learner: Any scikit-learn estimator or pipeline, which is cloned for each fold; or the name of one of boxwood's
            learners, such as "forest" or "dimlp". "vote" lets the rules of networks, a forest and boosting vote, and
            reports the shrunk vote beside each single set. A rule learner, such as "skope", is scored on its own rules.
        X: A NumPy array, or a pandas, Polars or Arrow table.
        y: True labels or target values.
        folds: Number of stratified folds.
        repeats: Number of cross-validation repeats.
        smote: Balance the classes with SMOTE before training each model. Rules are extracted on the real rows.
        versus: A second setup, given as its differences from the first: `{"method": "dimlp"}` or `{"learner":
            "boosting"}`. It uses the same folds, and a corrected resampled t-test compares the two.
        task: "classification" or "regression"; by default the estimator's, or inferred from `y`.
        seed: Seeds the folds, boxwood's learners, the rules, and any estimator whose `random_state` is None.
        n_jobs: Number of joblib workers for the folds. By default, an enclosing `joblib.parallel_config` applies, such
            as one for Dask; without one, the folds run in this process. The result is the same.
        threads: Number of threads; by default one per core, or one per job under joblib.
        extraction: `method` and its options, as for `extract`.
    """
    plan = EvaluationPlan(
        learner, X, y, folds=folds, repeats=repeats, smote=smote, versus=versus, task=task, seed=seed, **extraction
    )
    if (results := plan._run_with_joblib(n_jobs, threads)) is not None:
        return plan.merge(results)
    return Evaluation(plan._plan.run_all(threads))


def vote(rule_sets: Iterable[RuleSet]) -> Model:
    """Combine rule sets into a majority-vote model, which `extract` can simplify. The earliest breaks a tie."""
    voters = list(rule_sets) if isinstance(rule_sets, Iterable) else []
    if not voters or not all(isinstance(voter, RuleSet) for voter in voters):
        raise InputError("only rule sets can vote; get them from boxwood.extract")
    return Model(_core.rule_vote([voter._core for voter in voters]), voters[0]._classes)

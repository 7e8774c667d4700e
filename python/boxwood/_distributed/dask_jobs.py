"""Scoring and sampling on the partitions of a Dask data frame. The core accumulates, samples and merges."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from itertools import accumulate
from typing import Any

import numpy as np

from boxwood import _core
from boxwood._api.messages import notice
from boxwood._api.model import Model, to_model
from boxwood._api.options import make_decision_options
from boxwood._api.rule_set import RuleSet
from boxwood._core import Task
from boxwood._data.columns import Array
from boxwood._data.dataset import get_auxiliary_columns, make_dataset
from boxwood._data.tables import to_table
from boxwood._distributed.partitions import DatasetArguments, Partitions
from boxwood._importers.black_box import BlackBoxPredictor, make_black_box

# The arguments of `make_decision_options`, which can be pickled.
type DecisionArguments = tuple[Any, Any, Any, Any, Any]
type _Candidates = tuple[_core.RowSampler, Any]


@dataclass(frozen=True)
class _LabelPredictor:
    """A function that returns only labels, with the classes that it predicts on any partition."""

    predict: Callable[[Any], Any]
    classes_: Array


@dataclass(frozen=True)
class SerializableModel:
    """A model for the workers: the imported model if it can be pickled, or else the user's object as a black box."""

    model: Any
    task: Task

    @classmethod
    def from_model(cls, model: Any, X: Any, task: Task | str | None) -> SerializableModel:
        imported = to_model(model, X, to_table(X), task)
        try:
            pickle.dumps(imported)
        except _core.Error:
            return cls(model, imported._outcome.task)
        return cls(imported, imported._outcome.task)

    def bind_to_table(self, X: Any, table: _core.Table) -> Model:
        if isinstance(self.model, Model):
            return self.model
        return Model(*make_black_box(BlackBoxPredictor(self.model, table), X, table, self.task))

    def collect_classes(self, partitions: Partitions) -> SerializableModel:
        if self.task == Task.regression or len(getattr(self.model, "classes_", ())) > 0:
            return self
        class_sets = partitions.reduce(partial(_find_partition_classes, self), lambda sets: set().union(*sets))
        if len(class_sets) == 1:
            return self
        classes = np.array(sorted(set().union(*class_sets)))
        return replace(self, model=_LabelPredictor(getattr(self.model, "predict", self.model), classes))


def _find_partition_classes(
    model: SerializableModel, partition: DatasetArguments, _index: int, _frame: Any
) -> set[tuple[Any, ...]]:
    return {tuple(model.bind_to_table(partition.X, to_table(partition.X)).classes_.tolist())}


@dataclass(frozen=True)
class _ScoringPass:
    """The state that a task needs for one pass over the partitions."""

    rules: RuleSet
    model: SerializableModel | None
    decision: DecisionArguments
    period: str
    threads: int | None
    previous_accumulators: tuple[_core.ScoreAccumulator, ...] = ()

    def make_scorer(self, X: Any, table: _core.Table) -> _core.Scoring:
        model = (
            None if self.model is None else self.model.bind_to_table(*self.rules._select_predicted_rows(X, table))._core
        )
        scorer = _core.Scoring(self.rules._core, model, make_decision_options(*self.decision), self.period)
        for accumulator in self.previous_accumulators:
            scorer.finalize(accumulator)
        return scorer

    def accumulate_partition(self, partition: DatasetArguments, _index: int, _frame: Any) -> _core.ScoreAccumulator:
        table = to_table(partition.X, threads=self.threads)
        task = self.rules._core.model_task if self.model is None else self.model.task
        rows = make_dataset(table, partition.y, task, partition.weights, partition.groups)
        return self.make_scorer(partition.X, table).accumulate(rows, self.threads)


def _merge_accumulators[Accumulator: (_core.ScoreAccumulator, _core.RowSampler)](
    accumulators: Sequence[Accumulator],
) -> Accumulator:
    merged = type(accumulators[0])(accumulators[0])
    for accumulator in accumulators[1:]:
        merged.merge(accumulator)
    return merged


def score_partitions(
    rules: RuleSet,
    inputs: DatasetArguments,
    model: Any,
    task: Task | None,
    decision: DecisionArguments,
    period: str,
    threads: int | None,
) -> _core.Score:
    partitions = Partitions(inputs)
    head = None if model is None else partitions.head().X
    if model is not None:
        head, _ = rules._select_predicted_rows(head, to_table(head))
        model = SerializableModel.from_model(model, head, task).collect_classes(partitions)
    scoring_pass = _ScoringPass(rules, model, decision, period, threads or 1)
    scorer = scoring_pass.make_scorer(head, _core.Table() if head is None else to_table(head))
    while True:
        accumulator = partitions.reduce(scoring_pass.accumulate_partition, _merge_accumulators)
        if (score := scorer.finalize(accumulator)) is not None:
            return score
        scoring_pass = replace(scoring_pass, previous_accumulators=(*scoring_pass.previous_accumulators, accumulator))


@dataclass(frozen=True)
class _SamplingTask:
    model: SerializableModel
    decision: DecisionArguments
    size: int
    seed: int
    first_rows: Sequence[int]

    def sample_partition(self, partition: DatasetArguments, index: int, frame: Any) -> _Candidates:
        table = to_table(partition.X, threads=1)
        dataset = make_dataset(table, partition.y, self.model.task, partition.weights)
        data = _core.ExtractData(dataset, None, get_auxiliary_columns(partition.times, table, "time"))
        model = self.model.bind_to_table(partition.X, table)._core
        sampler = _core.RowSampler(self.size, self.seed)
        rows = sampler.add(data, self.first_rows[index], model, make_decision_options(*self.decision), 1)
        return sampler, frame.iloc[rows[sampler.prune()]]


def _merge_candidates(candidates: list[_Candidates]) -> _Candidates:
    samplers, frames = zip(*candidates, strict=True)
    sampler = _merge_accumulators(samplers)
    # Unlike that of pandas, this concat unites categories that differ between partitions.
    return sampler, import_module("dask.dataframe.dispatch").concat(list(frames)).iloc[sampler.prune()]


class Sampler:
    """Samples the rows for `extract` from one or two Dask data frames."""

    def __init__(self, model: Any, task: str | None, decision: DecisionArguments, size: int | str | None) -> None:
        self._model, self._task, self._decision, self._size = model, task, decision, size
        self._serializable_model: SerializableModel | None = None

    def sample_rows(
        self, inputs: DatasetArguments, seed: int, source: str
    ) -> tuple[DatasetArguments, _core.Sample | None]:
        """Return the rows in memory and, if they are a sample, its weights and description."""
        partitions = Partitions(inputs)
        size = _core.RowSampler.get_default_size(len(inputs.X.columns)) if self._size is None else self._size
        if isinstance(size, str) or sum(lengths := partitions.compute_lengths()) <= size:
            return partitions.compute_all(), None
        self._serializable_model = self._serializable_model or SerializableModel.from_model(
            self._model, partitions.head().X, self._task
        )
        task = _SamplingTask(self._serializable_model, self._decision, size, seed, [0, *accumulate(lengths)])
        sampler, frame = partitions.reduce(task.sample_partition, _merge_candidates)
        sample = sampler.finish()
        notice(f"{source}: {sample.notice}; sample= sets its size")
        return partitions.split_arguments(frame.iloc[sample.rows]), sample

    def get_model(self, X: Any, table: _core.Table) -> Any:
        """Return the model that sampling imported, or else the user's model."""
        return self._model if self._serializable_model is None else self._serializable_model.bind_to_table(X, table)

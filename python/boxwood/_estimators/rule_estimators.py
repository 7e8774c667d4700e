"""The learners whose model is a rule set, as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from boxwood import _core
from boxwood._api.messages import notice
from boxwood._api.options import Column, make_extract_options, validate_boolean
from boxwood._api.rule_set import RuleSet
from boxwood._data.columns import Array
from boxwood._estimators.base import NativeClassifier, NativeEstimator, NativeRegressor


class _RuleEstimator(NativeEstimator):
    """Once fitted, it has `rules_` instead of `model_`."""

    def _train(
        self,
        options: dict[str, Any],
        table: _core.Table,
        target: _core.Target,
        weights: Array | None,
        classes: Array | None,
    ) -> None:
        extraction = make_extract_options(**self._get_extraction_keywords(), seed=self._get_seed())
        learned = _core.learn_rules(
            self._learner, options, extraction, table, target, weights, self._get_thread_count()
        )
        self.rules_ = RuleSet(learned, classes)
        for shortfall in learned.shortfalls:
            notice(shortfall)

    @property
    def _fitted(self) -> RuleSet:
        return self.rules_


class _RuleSetEstimator(_RuleEstimator):
    _learner = "ruleset"

    def _get_extraction_keywords(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params().items() if name not in ("random_state", "n_jobs")}


class RuleSetClassifier(_RuleSetEstimator, NativeClassifier):
    """Trains a strong model, describes it by a few rules, and keeps only the rules: `rules_`, a `boxwood.RuleSet`.

    The parameters are those of `boxwood.extract`. The default `price` is 0.002, and 0.001 above 2,500 rows.
    """

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        price: float | None = None,
        form: str = "set",
        max_rule_length: int | None = 6,
        min_support: int | Literal["auto"] = "auto",
        otherwise: Any = None,
        exclude: Column | Sequence[Column] | None = None,
        monotone: Mapping[Column, int] | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())


class RuleSetRegressor(_RuleSetEstimator, NativeRegressor):
    """The regression counterpart of `RuleSetClassifier`. Each rule predicts one value."""

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        price: float | None = None,
        form: str = "set",
        max_rule_length: int | None = 6,
        min_support: int | Literal["auto"] = "auto",
        exclude: Column | Sequence[Column] | None = None,
        monotone: Mapping[Column, int] | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())


class SkopeRulesClassifier(_RuleEstimator, NativeClassifier):
    """Skope-Rules, for two classes: precise leaves of small trees. Once fitted, `rules_` is its `boxwood.RuleSet`.

    Args:
        n_estimators: Number of pairs of trees. Each tree is trained on 80% of the rows, and its leaves are evaluated on
            the rest.
        max_depth: Maximum tree depth.
        min_precision: Minimum precision for a leaf to become a rule.
        min_recall: Minimum fraction of the positive rows that the leaf must cover.
        positive: The class that the rules predict; by default the minority class.
    """

    _learner = "skope"

    def __init__(
        self,
        n_estimators: int = 25,
        *,
        max_depth: int = 3,
        min_precision: float = 0.95,
        min_recall: float = 0.05,
        positive: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class BruteDLClassifier(_RuleEstimator, NativeClassifier):
    """BruteDL: the best rule of each row, by exhaustive search. Once fitted, `rules_` is its `boxwood.RuleSet`.

    Args:
        plus: BruteDL+, which adds accurate rules that are best for no row.
        max_depth: Maximum number of conditions in a rule.
        alpha: Significance level of the tests that a rule is homogeneous and minimal.
        min_cover: Minimum number of rows that a rule covers.
        max_nodes: Maximum number of conjunctions to search; the default takes a few seconds. If it is reached, the
            rules are partial, and `rules_.summary["shortfalls"]` reports it.
        recompute_default: With `plus`, let the added rules change the default class.
    """

    random_state = 0  # the search is deterministic

    def __init__(
        self,
        *,
        plus: bool = False,
        max_depth: int = 5,
        alpha: float = 0.01,
        min_cover: int = 1,
        max_nodes: int | None = None,
        recompute_default: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    @property
    def _learner(self) -> str:  # type: ignore[override]
        return "brutedl+" if validate_boolean("plus", self.plus) else "brutedl"

    def _make_options(self, table: _core.Table) -> dict[str, Any]:
        options = super()._make_options(table)
        if validate_boolean("recompute_default", self.recompute_default):
            options["recompute_default"] = True  # the core rejects it without `plus`
        return options

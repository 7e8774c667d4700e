"""Formal verification of rules against a model."""

import functools
import json
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from boxwood import _core
from boxwood._api.arguments import validate_arguments
from boxwood._api.model import import_model, to_model
from boxwood._api.options import make_decision_options, set_options
from boxwood._api.results import Result, make_frame
from boxwood._api.rule_set import RuleSet
from boxwood._core import OptionError
from boxwood._data.columns import format_level
from boxwood._data.frames import to_frame_adapter
from boxwood._data.tables import align_labels, to_table
from boxwood._estimators.learner_adapter import align_to_estimator

LevelConverter = Callable[[dict[str, Any]], dict[str, Any]]


@dataclass(frozen=True)
class Verdict:
    """The verification result for one rule.

    Attributes:
        rule: The rule number, counted from 1; 0 for `otherwise`.
        status: "proved", "refuted" or "unknown".
        alone: False if only inputs that no earlier rule covers were verified.
        vacuous: Whether the rule is proved only because no input reaches it.
        counterexample: If refuted, a value for each column of the model, with NaN for a missing one.
        model_gives: The model's prediction for the counterexample, or its score if the claim is a range.
        score: The score behind that prediction, with a decision threshold or bands.
        tightened: With `tighten`, a narrower rule that is proved: `if`, `then`, and the rows that it covers.
    """

    rule: int
    status: str
    alone: bool
    vacuous: bool
    seconds: float
    counterexample: dict[str, Any] | None = None
    model_gives: Any = None
    score: float | None = None
    tightened: dict[str, Any] | None = None


class Proof(Result):
    """The result of `boxwood.prove`: a `Verdict` for each rule, and then for `otherwise`. True if all are proved."""

    def __init__(self, core: _core.Proof, convert_levels: LevelConverter) -> None:
        self._core = core
        self._verdicts = []
        for entry in json.loads(core.to_json(with_rules=False))["rules"]:
            if row := entry.get("counterexample"):
                entry["counterexample"] = convert_levels(
                    {name: math.nan if value is None else value for name, value in row.items()}
                )
            self._verdicts.append(Verdict(**entry))

    def __len__(self) -> int:
        return len(self._verdicts)

    def __getitem__(self, position: int) -> Verdict:
        return self._verdicts[position]

    def __iter__(self) -> Iterator[Verdict]:
        return iter(self._verdicts)

    def __bool__(self) -> bool:
        return self.all_proved

    def __str__(self) -> str:
        return str(self._core.to_text()).rstrip("\n")

    @property
    def all_proved(self) -> bool:
        """False if any rule is refuted or unknown."""
        return all(verdict.status == "proved" for verdict in self)

    def to_dict(self) -> dict[str, Any]:
        """Return the output of `boxwood prove --json`: `summary` and `rules`."""
        return dict(json.loads(self._core.to_json()))

    def to_frame(self, backend: str | None = None) -> Any:
        """Return a data frame with one row per verdict."""
        names = ("rule", "status", "alone", "vacuous", "seconds")
        return make_frame({name: [getattr(verdict, name) for verdict in self] for name in names}, backend)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the rules' HTML report with the verdicts in it; for other claims, a page of the verdicts alone."""
        self._core.report(path)


def _rejects_missing(model: Any) -> bool:
    """Whether a scikit-learn ensemble, alone or behind scalers, raises an error on any missing value."""
    *transformers, estimator = [step for _, step in model.steps] if hasattr(model, "steps") else [model]
    is_ensemble = type(estimator).__module__.startswith("sklearn.ensemble.")
    if not is_ensemble or not all(type(step).__name__.endswith("Scaler") for step in transformers):
        return False
    return not estimator.__sklearn_tags__().input_tags.allow_nan


def set_proof_options(
    options: Any, model: Any, within: str, missing: bool | None, one_hot: bool, **values: Any
) -> None:
    """Set the core options that `prove` and `explain` share."""
    if within not in ("all", "data"):
        raise OptionError(f"within is {within!r}; expected 'all' or 'data'")
    options.set_inputs(within == "data", not _rejects_missing(model) if missing is None else bool(missing), one_hot)
    set_options(options, **values)


def _parse_level(level: str) -> Any:
    """Parse `level` if it is a number in canonical form; otherwise, as for "007", return it unchanged."""
    try:
        number = float(level)
    except ValueError:
        return level
    if not math.isfinite(number) or format_level(number) != level:
        return level
    return int(number) if number.is_integer() else number


def make_level_converter(X: Any) -> LevelConverter:
    """Return a function that converts the levels in a row from the core's strings to their types in `X`.

    Without `X`, a level that parses as a number becomes that number.
    """
    frame = None if X is None or isinstance(X, _core.Table) else to_frame_adapter(X)

    @functools.cache
    def get_levels(name: str) -> dict[str, Any]:
        if frame is None or name not in frame.names:
            return {}
        return {format_level(level): level for level in frame.encode(frame.names.index(name)).levels}

    def convert_level(name: str, level: str) -> Any:
        levels = get_levels(name)
        is_text = any(isinstance(value, str) for value in levels.values())
        return levels.get(level, level if is_text else _parse_level(level))

    return lambda row: {
        name: convert_level(name, value) if isinstance(value, str) else value for name, value in row.items()
    }


def _to_claims(rules: Any) -> _core.Claims:
    if isinstance(rules, RuleSet):
        return _core.claims_from_rules(rules._core)
    if isinstance(rules, Mapping | list):
        document = rules if "rules" in rules else {"rules": rules if isinstance(rules, list) else [rules]}
        return _core.claims_from_dict({"format": "boxwood-rules", "version": 1, **dict(document)})
    if isinstance(rules, str) and re.search(r"\sthen\s|^\s*otherwise\s", rules, re.IGNORECASE):
        return _core.read_claims(rules)
    if not isinstance(rules, str | os.PathLike):
        raise OptionError(f"rules is of type {type(rules).__name__}; expected a RuleSet, text, a path or a dict")
    return _core.load_claims(rules)


@validate_arguments
def prove(
    rules: Any,
    model: Any,
    X: Any = None,
    *,
    within: Literal["all", "data"] = "all",
    missing: bool | None = None,
    form: Literal["set", "list"] | None = None,
    tighten: bool = False,
    tolerance: float = 0,
    threshold: float | None = None,
    flag_rate: float | None = None,
    positive: Any = None,
    bands: Sequence[float] | None = None,
    band_names: Sequence[Any] | None = None,
    time_limit: float = 10,
    one_hot: bool = True,
    seed: int = 0,
    threads: int | None = None,
) -> Proof:
    """For each rule, prove that the model never violates it, or find a counterexample.

    Args:
        rules: A rule set; or claims as text, a path, the dict of a rule file, or one or a list of its rules. A claim
            may end in "not A" or "between 1 and 2", and `otherwise` may be omitted.
        model: A tree ensemble or a DIMLP ensemble, in any form that `import_model` accepts.
        X: Rows that supply the feature ranges, the one-hot groups and plausible values for counterexamples.
        within: "all" verifies every input, and "data" only those within the ranges of `X`.
        missing: Whether inputs may have missing values. By default they may, unless the estimator rejects them.
        form: "set" verifies each rule on its own, and "list" on the inputs that no earlier rule covers. By default, the
            form of the rule set.
        tighten: Narrow each rule that is not proved until it is. Needs `X`.
        tolerance: Maximum difference between a regression model's prediction and a rule's value.
        threshold: Predict whether the score of `positive` is at least this value. By default, the decision policy
            stored with the rules applies, or else the model's own prediction.
        flag_rate: Like `threshold`, with the threshold that flags at most this fraction of `X`.
        positive: The class whose probability a range or a threshold refers to; by default 1 or True.
        bands: Cut points. The prediction is the band that contains the score or the regression value.
        band_names: Names of the bands, from low to high; one more than the cut points.
        time_limit: Time limit per rule in seconds, after which its status is "unknown".
        one_hot: Whether to detect one-hot encoded columns in `X`.
        seed: Seed for selecting the rows on which tightened rules are evaluated.
        threads: Number of threads; by default one per core.
    """
    claims = _to_claims(rules)
    options = _core.ProveOptions()
    values = {"tighten": tighten, "tolerance": tolerance, "time_limit": time_limit}
    decision = make_decision_options(threshold, flag_rate, positive, bands, band_names)
    set_proof_options(options, model, within, missing, one_hot, seed=seed, decision=decision, **values)
    if form is not None:
        options.set_form(str(form))
    X = align_labels(X, rules._core.schema) if isinstance(rules, RuleSet) else align_to_estimator(X, model)
    table = None if X is None else to_table(X, threads=threads)
    core_model = import_model(model) if table is None else to_model(model, X, table, None, threads)
    return Proof(_core.prove(claims, core_model._core, table, options, threads), make_level_converter(X))

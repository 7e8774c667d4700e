"""Turns a trained model into a few rules that a person can read, check and run anywhere."""

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from boxwood._api.diff import Diff as Diff
    from boxwood._api.diff import diff as diff
    from boxwood._api.evaluate import Evaluation as Evaluation
    from boxwood._api.evaluate import EvaluationPlan as EvaluationPlan
    from boxwood._api.evaluate import evaluate as evaluate
    from boxwood._api.evaluate import vote as vote
    from boxwood._api.explain import Explanation as Explanation
    from boxwood._api.explain import explain as explain
    from boxwood._api.extract import extract as extract
    from boxwood._api.interpretable_mlp import InterpretableMlp as InterpretableMlp
    from boxwood._api.model import Model as Model
    from boxwood._api.model import import_model as import_model
    from boxwood._api.prove import Proof as Proof
    from boxwood._api.prove import prove as prove
    from boxwood._api.rank import Ranking as Ranking
    from boxwood._api.rank import rank as rank
    from boxwood._api.read_table import Table as Table
    from boxwood._api.read_table import read_table as read_table
    from boxwood._api.rule_set import RuleSet as RuleSet
    from boxwood._api.rule_set import load as load
    from boxwood._api.score import Score as Score
    from boxwood._api.score import score as score
    from boxwood._api.study import Study as Study
    from boxwood._api.study import StudyPlan as StudyPlan
    from boxwood._api.study import study as study
    from boxwood._core import Error as Error
    from boxwood._core import InputError as InputError
    from boxwood._core import OptionError as OptionError
    from boxwood._estimators.default_classifiers import default_classifiers as default_classifiers
    from boxwood._estimators.model_estimators import BoostingClassifier as BoostingClassifier
    from boxwood._estimators.model_estimators import BoostingRegressor as BoostingRegressor
    from boxwood._estimators.model_estimators import CartClassifier as CartClassifier
    from boxwood._estimators.model_estimators import CartRegressor as CartRegressor
    from boxwood._estimators.model_estimators import CtreeClassifier as CtreeClassifier
    from boxwood._estimators.model_estimators import CtreeRegressor as CtreeRegressor
    from boxwood._estimators.model_estimators import DimlpClassifier as DimlpClassifier
    from boxwood._estimators.model_estimators import ForestClassifier as ForestClassifier
    from boxwood._estimators.model_estimators import ForestRegressor as ForestRegressor
    from boxwood._estimators.model_estimators import TreeClassifier as TreeClassifier
    from boxwood._estimators.model_estimators import TreeRegressor as TreeRegressor
    from boxwood._estimators.rule_estimators import BruteDLClassifier as BruteDLClassifier
    from boxwood._estimators.rule_estimators import RuleSetClassifier as RuleSetClassifier
    from boxwood._estimators.rule_estimators import RuleSetRegressor as RuleSetRegressor
    from boxwood._estimators.rule_estimators import SkopeRulesClassifier as SkopeRulesClassifier

    __version__: str

# Names are imported on first use, so that `import boxwood` loads nothing else, and the command line only the core.
_MODULE_BY_NAME: dict[str, str] = {
    "BoostingClassifier": "_estimators.model_estimators",
    "BoostingRegressor": "_estimators.model_estimators",
    "BruteDLClassifier": "_estimators.rule_estimators",
    "CartClassifier": "_estimators.model_estimators",
    "CartRegressor": "_estimators.model_estimators",
    "CtreeClassifier": "_estimators.model_estimators",
    "CtreeRegressor": "_estimators.model_estimators",
    "Diff": "_api.diff",
    "DimlpClassifier": "_estimators.model_estimators",
    "Error": "_core",
    "Evaluation": "_api.evaluate",
    "EvaluationPlan": "_api.evaluate",
    "Explanation": "_api.explain",
    "ForestClassifier": "_estimators.model_estimators",
    "ForestRegressor": "_estimators.model_estimators",
    "InputError": "_core",
    "InterpretableMlp": "_api.interpretable_mlp",
    "Model": "_api.model",
    "OptionError": "_core",
    "Proof": "_api.prove",
    "Ranking": "_api.rank",
    "RuleSet": "_api.rule_set",
    "RuleSetClassifier": "_estimators.rule_estimators",
    "RuleSetRegressor": "_estimators.rule_estimators",
    "Score": "_api.score",
    "SkopeRulesClassifier": "_estimators.rule_estimators",
    "Study": "_api.study",
    "StudyPlan": "_api.study",
    "Table": "_api.read_table",
    "TreeClassifier": "_estimators.model_estimators",
    "TreeRegressor": "_estimators.model_estimators",
    "__version__": "_core",
    "default_classifiers": "_estimators.default_classifiers",
    "diff": "_api.diff",
    "evaluate": "_api.evaluate",
    "explain": "_api.explain",
    "extract": "_api.extract",
    "import_model": "_api.model",
    "load": "_api.rule_set",
    "prove": "_api.prove",
    "rank": "_api.rank",
    "read_table": "_api.read_table",
    "score": "_api.score",
    "study": "_api.study",
    "vote": "_api.evaluate",
}

__all__ = [
    "Diff",
    "Error",
    "Evaluation",
    "EvaluationPlan",
    "Explanation",
    "InputError",
    "InterpretableMlp",
    "Model",
    "OptionError",
    "Proof",
    "Ranking",
    "RuleSet",
    "Score",
    "Study",
    "StudyPlan",
    "Table",
    "__version__",
    "default_classifiers",
    "diff",
    "evaluate",
    "explain",
    "extract",
    "import_model",
    "load",
    "prove",
    "rank",
    "read_table",
    "score",
    "study",
    "vote",
]


if not TYPE_CHECKING:  # so that a type checker reports a misspelled name

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'boxwood' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"boxwood.{_MODULE_BY_NAME[name]}"), name)
        return value


def __dir__() -> list[str]:
    return sorted({*__all__, *_MODULE_BY_NAME})

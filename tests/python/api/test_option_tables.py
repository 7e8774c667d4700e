"""The Python signatures agree with the core's option tables."""

import inspect

import boxwood
import pytest
from boxwood import _core

TABLES = _core.get_option_tables()
NON_TABLE_PARAMETERS = {"model", "X", "y", "test", "test_latest", "sample", "task", "sample_weight", "groups"}
NON_TABLE_PARAMETERS |= {"one_hot", "threads"}


def get_defaults(function):
    """The default of each parameter. "auto" is an unset option in the core."""
    parameters = inspect.signature(function).parameters
    return {name: None if parameter.default == "auto" else parameter.default for name, parameter in parameters.items()}


def get_table_defaults(table):
    return {name: option["default"] for name, option in table.items()}


def test_extract_signature_matches_table():
    defaults = {
        name: value for name, value in get_defaults(boxwood.extract).items() if name not in NON_TABLE_PARAMETERS
    }
    assert defaults == get_table_defaults(TABLES["extract"])


@pytest.mark.parametrize("function", [boxwood.explain, boxwood.prove, boxwood.score])
def test_decision_parameters_match_table(function):
    assert get_table_defaults(TABLES["decision"]).items() <= get_defaults(function).items()


@pytest.mark.parametrize("name", [name for name in dir(boxwood) if name.endswith(("Classifier", "Regressor"))])
def test_estimator_signature_matches_table(name):
    estimator = getattr(boxwood, name)
    defaults = get_defaults(estimator)
    learner = estimator(**({"plus": True} if "plus" in defaults else {}))._learner
    for parameter in ("random_state", "n_jobs", "plus"):
        defaults.pop(parameter, None)
    if learner == "ruleset":
        assert defaults.items() <= get_table_defaults(TABLES["search"]).items()
    else:
        assert {"smote": False} | defaults == get_table_defaults(TABLES["learners"][learner])


def test_saved_options_keep_their_format():
    X = [[index % 7, index % 5, index % 3] for index in range(60)]
    model = boxwood.TreeClassifier().fit(X, [row[0] > 2 for row in X])
    options = {"special": {0: [-1, 9]}, "linked": [[1, 2]], "monotone": {0: 1, 1: 0}, "class_weight": "balanced"}
    assert boxwood.extract(model, X, max_rules=2, exclude=[1, 2], **options).to_dict()["made"]["options"] == {
        "max_rule_length": "6",
        "max_rules": "2",
        "exclude": "x1, x2",
        "monotone": "x0=1, x1=0",
        "special": "x0=-1/9",
        "linked": "x1+x2",
        "class_weight": "balanced",
    }

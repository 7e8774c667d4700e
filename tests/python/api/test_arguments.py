"""Every option is used or rejected, NumPy scalars equal Python scalars, and no error exposes a binding signature."""

import inspect
import io
import subprocess

import boxwood
import numpy as np
import pandas as pd
import pytest

X = pd.DataFrame({"age": np.arange(60) % 20, "job": ["salaried", "unemployed", "retired"] * 20})
y = np.where(X["job"] == "unemployed", "decline", "approve")
MODEL = boxwood.TreeClassifier().fit(X, y).model_
POLICY = "if job = unemployed then decline"
RULES = boxwood.RuleSet.from_text(POLICY + "\notherwise approve")
INVALID_VALUES = [object(), "wrong", -1, 2.5, 10**30, [object()], {"age": object()}, b"wrong", io.StringIO(), None]


def list_calls():
    """Return each public function and method, with valid values for its required parameters."""
    study = {"X": X, "y": y, "classifiers": ["cart"], "repeats": 1, "splits": 2, "trees": 2, "max_depth": 1}
    evaluation = {"learner": "tree", "X": X, "y": y, "folds": 2}
    functions = {
        "default_classifiers": {},
        "diff": {"old": RULES, "new": RULES, "X": X},
        "evaluate": evaluation,
        "EvaluationPlan": evaluation,
        "explain": {"model": MODEL, "X": X, "row": 0},
        "extract": {"model": MODEL, "X": X},
        "import_model": {"source": MODEL},
        "InterpretableMlp": {"trees": MODEL},
        "load": {"path": "rules.json"},
        "prove": {"rules": POLICY, "model": MODEL, "X": X},
        "rank": {"X": X, "y": y, "trees": 2},
        "read_table": {"path": "rows.csv"},
        "score": {"rules": RULES, "X": X},
        "study": study,
        "StudyPlan": study,
        "vote": {"rule_sets": [RULES]},
    }
    assert {name for name in boxwood.__all__ if inspect.isfunction(getattr(boxwood, name))} <= functions.keys()
    RULES.save("rules.json")
    X.to_csv("rows.csv", index=False)
    calls = [(getattr(boxwood, name), arguments) for name, arguments in functions.items()]
    required = {"X": X, "path": "output", "to": "sql", "job": 0, "results": [], "text": POLICY, "columns": "age"}
    for result in [MODEL, RULES, *(function(**arguments) for function, arguments in calls)]:
        for name, method in inspect.getmembers(type(result), inspect.isroutine):
            is_python = inspect.isfunction(method) or inspect.ismethod(method)
            if not name.startswith("_") and is_python and method.__module__.startswith("boxwood."):
                names = inspect.signature(bound := getattr(result, name)).parameters
                calls.append((bound, {key: value for key, value in required.items() if key in names}))
    return {function.__qualname__: (function, arguments) for function, arguments in calls}.values()


def find_unexpected_error(call):
    try:
        call()
    except boxwood.Error, FileNotFoundError:
        pass
    except Exception as error:
        return f"{type(error).__name__}: {str(error)[:80]}"
    return None


def test_invalid_types_raise_boxwood_errors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failures = []
    for function, arguments in list_calls():
        for name, parameter in inspect.signature(function).parameters.items():
            for value in INVALID_VALUES if parameter.kind != parameter.VAR_KEYWORD else ():
                if value is parameter.default or (name == "n_jobs" and value == -1):
                    continue
                if error := find_unexpected_error(lambda: function(**arguments | {name: value})):  # noqa: B023
                    failures.append(f"{function.__qualname__}({name}={value!r}): {error}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("name", [name for name in dir(boxwood) if name.endswith(("Classifier", "Regressor"))])
def test_estimators_reject_invalid_types(name):
    rows = pd.concat([X] * 50)  # too many for RuleSetClassifier's slow networks
    estimator, target = getattr(boxwood, name), rows["age"] % 2
    for parameter in estimator().get_params():
        for value in [object(), "wrong", [object()], np.array([1, 2])]:
            with pytest.raises(boxwood.OptionError):
                estimator(**{parameter: value}).fit(rows, target)


def test_numpy_scalars_equal_python_scalars():
    dummies = pd.get_dummies(X, dtype=int)
    model = boxwood.ForestClassifier(np.int8(5), max_features=np.float32(0.5), n_jobs=np.int64(1)).fit(dummies, y)
    options = {"one_hot": True, "max_rules": 3, "seed": 1, "threads": 1, "form": "list", "positive": "decline"}
    expected = boxwood.extract(model, dummies, threshold=0.3, **options).to_dict()
    scalars = {name: np.array(value)[()] for name, value in options.items()}
    assert boxwood.extract(model, dummies, threshold=np.float32(0.3), **scalars).to_dict() == expected
    assert boxwood.extract(model, dummies, one_hot=np.True_).to_frame()["if"][0] == "job = unemployed"
    assert boxwood.prove(POLICY, MODEL, X, one_hot=np.True_, tighten=np.False_, missing=np.False_)
    assert boxwood.explain(MODEL, X, np.int32(1), proved=np.True_).to_dict()["answer"] == "decline"


ORDER = {"job": ["unemployed", "retired", "salaried"]}


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (boxwood.extract, {"method": "paths", "ordered": ORDER}, "takes no ordered"),
        (boxwood.extract, {"method": "dimlp", "ordered": ORDER}, "takes no ordered"),
        (boxwood.extract, {"method": "paths", "one_hot": {"job": ["age"]}}, "takes no one_hot"),
        (boxwood.extract, {"test": X, "test_share": 0.5}, "test and test_share"),
        (boxwood.explain, {"row": 0, "within": "data"}, "within applies only"),
        (boxwood.explain, {"row": 0, "missing": False}, "missing applies only"),
        (boxwood.explain, {"row": 0, "time_limit": 1}, "time_limit applies only"),
        (boxwood.explain, {"row": 0, "proved": True, "precision": 0.9}, "precision applies only"),
        (boxwood.explain, {"row": 0, "criterion": "fidex", "max_conditions": 2}, "max_conditions applies only"),
        (lambda _, X, **options: boxwood.explain(RULES, X, 0, **options), {"ordered": ORDER}, "ordered applies only"),
        (
            lambda *arguments, **options: boxwood.prove(POLICY, *arguments, **options),
            {"positive": "decline"},
            "positive",
        ),
        (lambda _, X, **options: boxwood.score(RULES, X, **options), {"period": "year"}, "period"),
    ],
)
def test_option_without_effect_is_rejected(function, options, message):
    with pytest.raises(boxwood.OptionError, match=message):
        function(MODEL, X, **options)


@pytest.mark.parametrize(
    "command",
    [
        "extract rows.csv --target job --rounds 3",
        "score rules.json rows.csv --classes a,b",
        "score rules.json rows.csv --period year",
        "explain rules.json rows.csv --row 1 --model-missing 0",
        "explain rules.json rows.csv --row 1 --criterion fidex",
        "export rules.json --to sql --data rows.csv",
        "prove rules.json --model model.json --target job",
    ],
)
def test_command_line_option_without_effect_is_rejected(command, tmp_path):
    X.to_csv(tmp_path / "rows.csv", index=False)
    RULES.save(tmp_path / "rules.json")
    MODEL.save(tmp_path / "model.json")
    result = subprocess.run(["boxwood", *command.split()], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert command.split()[-2].removeprefix("--") in result.stderr


@pytest.mark.parametrize("condition", ["job = unemploied", "job != unemploied", "job in {retired, unemploied}"])
@pytest.mark.parametrize("data", [X, None])
def test_prove_rejects_unknown_level(condition, data):
    with pytest.raises(boxwood.InputError, match=r"rule 1: .*'unemploied' in 'job'; did you mean 'unemployed'"):
        boxwood.prove(f"if {condition} then not decline", MODEL, data)


def test_prove_accepts_level_present_only_in_data():
    data = pd.concat([X, pd.DataFrame({"age": [1], "job": ["student"]})])
    prediction = MODEL.predict(data[-1:])[0]
    assert boxwood.prove(f"if job = student then {prediction}", MODEL, data)


def test_unused_arguments_are_rejected():
    X = pd.DataFrame({"amount": np.arange(20.0)})
    rules = boxwood.RuleSet.from_text("if amount > 5 then high\notherwise low")
    with pytest.raises(boxwood.OptionError, match="'amount' does not hold dates"):
        boxwood.score(rules, X, by="amount", period="year")
    with pytest.raises(boxwood.OptionError, match="band_names requires bands"):
        boxwood.score(rules, X, band_names=["low", "high"])
    with pytest.raises(boxwood.OptionError, match="test has 4 items"):
        boxwood.extract(lambda rows: rows.amount > 5, X, test=(X, None, None, None))

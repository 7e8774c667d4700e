"""Imported models end to end: through `extract` and the command line, with the original columns and labels."""

import json
import pickle

import boxwood
import joblib
import numpy as np
import pandas as pd
import pytest
from cli_runner import run_boxwood
from lightgbm import LGBMClassifier, LGBMRegressor
from model_cases import assert_same_predictions, make_numeric_data
from onnx_writer import to_onnx
from repository_paths import SAVED_DIRECTORY
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

LIGHTGBM_OPTIONS = {"n_estimators": 8, "min_child_samples": 3, "n_jobs": 1, "verbose": -1}
MODEL_LIBRARIES = ["xgboost", "lightgbm", "catboost", "onnx", "sklearn"]


def run_without_libraries(directory, *arguments):
    return run_boxwood(*arguments, cwd=directory, blocked_modules=MODEL_LIBRARIES).stdout


def make_known_rule_dataset(rows=600):
    """The class is 1 where the colour is red or blue and the yearly income is above 50,000."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "yearly income": random.integers(2, 10, rows) * 10_000.0,
            "colour": random.choice(["red", "blue", "green", "grey", "pink"], rows),
            "noise": random.normal(size=rows),
        }
    )
    return X, (X.colour.isin(["red", "blue"]) & (X["yearly income"] > 50_000)).astype(int)


def assert_known_rule(document):
    (rule,) = document["rules"]
    colour, income = sorted(rule["if"], key=lambda condition: condition["feature"])
    assert (colour["feature"], colour["op"], sorted(colour["value"])) == ("colour", "in", ["blue", "red"])
    assert income["feature"] == "yearly income"
    assert income["op"] in (">", ">=")
    assert 50_000 <= income["value"] <= 60_000


def save_and_parse(rules, directory):
    rules.save(directory / "rules.json")
    return json.loads((directory / "rules.json").read_text())


def test_pipeline_rules_use_input_columns(tmp_path, caplog):
    X, y = make_known_rule_dataset()
    scaled = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), (scaled, ["noise", "yearly income"]))
    rules = boxwood.extract(make_pipeline(columns, DecisionTreeClassifier()).fit(X, y), X, otherwise=0)
    assert_known_rule(save_and_parse(rules, tmp_path))
    assert "black" not in caplog.text + str(rules)


@pytest.mark.parametrize("drop_first", [False, True])
def test_extract_merges_dummy_columns(drop_first, tmp_path, caplog):
    X, y = make_known_rule_dataset()
    X["colour"] = pd.Categorical(X.colour, ["pink", "red", "blue", "green", "grey"])
    dummies = pd.get_dummies(X, drop_first=drop_first)
    estimator = XGBClassifier(n_estimators=8, n_jobs=1).fit(dummies, y)
    rules = boxwood.extract(estimator, dummies, otherwise=0)
    assert_known_rule(save_and_parse(rules, tmp_path))
    assert "one-hot" in caplog.text
    np.testing.assert_array_equal(rules.predict(dummies), y)
    assert "colour_" in str(boxwood.extract(estimator, dummies, otherwise=0, one_hot=False))


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_cli_reads_model_file_without_source_library(library, tmp_path):
    X, y = make_known_rule_dataset()
    X["colour"] = X.colour.replace("grey", "écru").astype("category")
    if library == "xgboost":
        XGBClassifier(n_estimators=8, enable_categorical=True, n_jobs=1).fit(X, y).save_model(tmp_path / "model.ubj")
    else:
        LGBMClassifier(**LIGHTGBM_OPTIONS).fit(X, y).booster_.save_model(tmp_path / "model.txt")
    (name,) = (path.name for path in tmp_path.iterdir())
    labels = np.array(["no", "yes"])[y]
    X.iloc[:, ::-1].assign(answer=labels).to_csv(tmp_path / "data.csv", index=False)
    assert run_without_libraries(tmp_path, "predict", name, "data.csv", "--classes", "no,yes").split()[1:] == list(
        labels
    )
    options = ["--target", "answer", "--classes", "no,yes", "--otherwise", "no", "--json"]
    document = json.loads(run_without_libraries(tmp_path, "extract", "data.csv", "--model", name, *options))
    assert_known_rule(document)
    assert document["rules"][0]["then"] == "yes"


def test_extract_accepts_in_memory_onnx_model():
    X, y = make_numeric_data()
    tree = DecisionTreeClassifier(max_depth=1).fit(X, y)
    rules = boxwood.extract(to_onnx(tree, X[:1].astype(np.float32)), X, test_share=0)
    np.testing.assert_array_equal(rules.predict(X), tree.predict(X))


def test_import_model_verifies_predictions_on_rows():
    X, y = make_numeric_data()
    forest = ensemble.RandomForestRegressor(2).fit(X, y)
    assert_same_predictions(forest, X, boxwood.import_model(forest, X))
    forest.predict = lambda rows: rows[:, 0]
    with pytest.raises(boxwood.InputError, match="different predictions"):
        boxwood.import_model(forest, X)


@pytest.mark.parametrize(
    "protocol_or_compression",
    [*range(pickle.HIGHEST_PROTOCOL + 1), ("zlib", 0), ("zlib", 3), ("gzip", 3), ("bz2", 3), ("xz", 3), ("lzma", 3)],
)
def test_import_model_rejects_pickles(protocol_or_compression, tmp_path):
    path, tree = tmp_path / "model", DecisionTreeClassifier().fit(*make_numeric_data())
    if isinstance(protocol_or_compression, int):
        path.write_bytes(pickle.dumps(tree, protocol_or_compression))
    else:
        joblib.dump(tree, path, compress=protocol_or_compression)
    with pytest.raises(boxwood.InputError, match=r"pickle.*never opens.*load it in Python"):
        boxwood.import_model(path)


def test_import_distinguishes_tiny_values():
    X, y = np.repeat([1e-6, 2e-6, 3e-6], 40).reshape(-1, 1), np.repeat([0, 1, 0], 40)
    for estimator in (
        DecisionTreeClassifier(),
        XGBClassifier(n_estimators=8, n_jobs=1),
        LGBMClassifier(**LIGHTGBM_OPTIONS),
    ):
        np.testing.assert_array_equal(assert_same_predictions(estimator.fit(X, y), X, tolerance=1e-6).predict(X), y)
        np.testing.assert_array_equal(boxwood.extract(estimator, X).predict(X), y)


def test_extract_reports_missing_value_branch():
    X = np.repeat([1, 2, 3, 4, 5, 6, np.nan], 40).reshape(-1, 1)
    y = ~(X[:, 0] > 2)
    rules = boxwood.extract(ensemble.RandomForestClassifier(5, random_state=0).fit(X, y), X, otherwise=False)
    assert "missing" in str(rules)
    np.testing.assert_array_equal(rules.predict(X), y)


def test_zero_as_missing_follows_default_branch():
    X = np.repeat([-2.0, -1, 0, 1, 2, 3], 40).reshape(-1, 1)
    y = (X[:, 0] == 0) | (X[:, 0] > 1)
    estimator = LGBMClassifier(zero_as_missing=True, num_leaves=2, **LIGHTGBM_OPTIONS).fit(X, y)
    rows = np.array([[-1e-9], [0], [1e-9], [np.nan]])
    assert list(boxwood.import_model(estimator).predict(rows)) == list(estimator.predict(rows)) == [0, 1, 0, 1]
    np.testing.assert_array_equal(boxwood.extract(estimator, X).predict(X), y)


def test_extract_respects_and_reports_time_limit():
    X, y = make_numeric_data(row_count=2000)
    model = boxwood.import_model(XGBClassifier(n_estimators=500, max_depth=4, n_jobs=1).fit(X, y > 0))
    rules = boxwood.extract(model, X, otherwise=1, price=1e-6, time_limit=1e-6)
    assert any("time limit" in shortfall for shortfall in rules.summary["shortfalls"])
    assert len(rules) < len(boxwood.extract(model, X, otherwise=1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", ["C", "F"])
def test_predict_is_consistent_across_blocks(dtype, order):
    X, y = make_numeric_data(classes=3, missing=0.1)
    X[:, 2] = 0  # never tested
    estimator = ensemble.HistGradientBoostingClassifier(max_iter=4, categorical_features=[1]).fit(X, y)
    row_indices = np.random.default_rng(0).integers(len(X), size=20_001)
    model, X = boxwood.import_model(estimator), X.astype(dtype)
    rows = np.array(X[row_indices], order=order)[::-1]
    np.testing.assert_array_equal(model.predict(rows, threads=2), estimator.predict(X)[row_indices[::-1]])
    np.testing.assert_array_equal(model.predict_proba(rows, threads=1), model.predict_proba(X)[row_indices[::-1]])


CONSTRAINTS = [1, 0, -1, 0, 1]


def assert_monotone(model, X):
    """Asserts that the score is monotone in each feature of `model.monotone`."""
    for name, direction in model.monotone.items():
        index = int(name[1:])
        steps = np.unique(X[:, index][~np.isnan(X[:, index])])
        rows = np.repeat(X[:20], len(steps), axis=0)
        rows[:, index] = np.tile(steps, 20)
        scores = model.predict_proba(rows)[:, -1] if hasattr(model, "classes_") else model.predict(rows)
        assert (direction * np.diff(scores.reshape(20, -1)) >= -1e-12).all()


@pytest.mark.parametrize(
    "estimator",
    [
        XGBClassifier(n_estimators=40, monotone_constraints=tuple(CONSTRAINTS), n_jobs=1),
        XGBRegressor(n_estimators=40, monotone_constraints=tuple(CONSTRAINTS), n_jobs=1),
        LGBMClassifier(monotone_constraints=CONSTRAINTS, **LIGHTGBM_OPTIONS),
        LGBMRegressor(monotone_constraints=CONSTRAINTS, **LIGHTGBM_OPTIONS),
        ensemble.HistGradientBoostingClassifier(max_iter=8, min_samples_leaf=3, monotonic_cst=CONSTRAINTS),
        ensemble.RandomForestClassifier(8, monotonic_cst=CONSTRAINTS, random_state=0),
        ensemble.ExtraTreesRegressor(8, monotonic_cst=CONSTRAINTS, random_state=0),
    ],
)
@pytest.mark.parametrize("missing", [0, 0.1])
def test_import_preserves_monotone_constraints(estimator, missing, tmp_path):
    X, y = make_numeric_data(missing=missing)
    boxwood.import_model(estimator.fit(X, y)).save(tmp_path / "model.json")
    model = boxwood.load(tmp_path / "model.json")
    assert model.monotone == {"x0": 1, "x2": -1, "x4": 1}
    assert_monotone(model, X)


@pytest.mark.parametrize("method", ["intermediate", "advanced"])
def test_lightgbm_constraints_are_verified_with_missing_values(method):
    estimator = LGBMRegressor(monotone_constraints=CONSTRAINTS, monotone_constraints_method=method, **LIGHTGBM_OPTIONS)
    for missing in (0, 0.1):
        X, y = make_numeric_data(missing=missing)
        model = boxwood.import_model(estimator.fit(X, y))
        assert missing or model.monotone == {"x0": 1, "x2": -1, "x4": 1}
        assert_monotone(model, X)


def test_monotone_constraints_map_through_pipeline():
    X, y = make_numeric_data(missing=0.1)
    columns = make_column_transformer((SimpleImputer(add_indicator=True), [2]), (StandardScaler(), [0, 1, 1]))
    columns.set_params(transformer_weights={"standardscaler": -1})
    final = LGBMClassifier(monotone_constraints=[-1, 0, -1, -1, 0], **LIGHTGBM_OPTIONS)
    model = boxwood.import_model(make_pipeline(columns, final).fit(X, y))
    assert model.monotone == {"x0": 1, "x2": -1}
    assert_monotone(model, X)


def test_import_drops_violated_monotone_constraints():
    X, y = make_numeric_data(classes=3)
    assert (
        boxwood.import_model(LGBMClassifier(monotone_constraints=CONSTRAINTS, **LIGHTGBM_OPTIONS).fit(X, y)).monotone
        == {}
    )
    zeros = LGBMRegressor(monotone_constraints=CONSTRAINTS, zero_as_missing=True, **LIGHTGBM_OPTIONS)
    assert boxwood.import_model(zeros.fit(X, y)).monotone == {}
    frame = pd.DataFrame(X, columns=list("abcde"))
    estimator = ensemble.HistGradientBoostingRegressor(max_iter=8, monotonic_cst={"a": 1, "c": -1}).fit(frame, y)
    assert boxwood.import_model(estimator).monotone == {"a": 1, "c": -1}
    estimator.monotonic_cst = {"a": -1, "c": -1}
    assert boxwood.import_model(estimator).monotone == {"c": -1}


def test_load_reads_version_1_model():
    """The fixtures are never regenerated. The table holds XGBoost's own predictions for the saved model."""
    directory = SAVED_DIRECTORY
    rows = pd.read_csv(directory / "model-v1.csv")
    model = boxwood.load(directory / "model-v1.json")
    np.testing.assert_array_equal(model.predict(rows), rows["label"])
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], rows["probability"], atol=1e-6)
    assert model.monotone["hours per week"] == 1

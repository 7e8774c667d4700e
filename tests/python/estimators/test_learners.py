"""The native learners through their estimators and the `train` command, mostly against scikit-learn."""

import pickle
import subprocess
import sys

import boxwood
import numpy as np
import pandas as pd
import polars as pl
import pytest
from repository_paths import LOANS_CSV
from sklearn import ensemble, tree
from sklearn.datasets import load_digits, make_friedman1
from sklearn.utils.estimator_checks import check_estimator

CLASSIFIERS = ["TreeClassifier", "ForestClassifier", "BoostingClassifier"]


def make_continuous_dataset(class_count, row_count=400):
    """Values that scikit-learn's float32 holds exactly, and weights that leave no two splits tied."""
    generator = np.random.default_rng(class_count)
    X = generator.standard_normal((row_count, 5)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2] + generator.standard_normal(row_count)
    if class_count:
        y = np.digitize(y, np.quantile(y, np.linspace(0, 1, class_count + 1)[1:-1]))
    return X, y, generator.uniform(0.5, 2, row_count)


def predict_scores(estimator, X):
    return getattr(estimator, "predict_proba", estimator.predict)(X)


@pytest.fixture(scope="module")
def loans():
    frame = pd.read_csv(LOANS_CSV)
    return frame.drop(columns="outcome"), frame["outcome"]


@pytest.mark.parametrize("name", [*CLASSIFIERS, "TreeRegressor", "ForestRegressor", "BoostingRegressor"])
def test_estimator_checks(name):
    check_estimator(getattr(boxwood, name)(), on_skip=None)


@pytest.mark.parametrize("class_count", [0, 2, 5])
@pytest.mark.parametrize(
    "options",
    [{"max_depth": 3}, {"max_leaf_nodes": 9}, {"min_samples_leaf": 15}, {"min_samples_split": 0.2}],
    ids=str,
)
def test_tree_matches_scikit_learn(class_count, options):
    X, y, weights = make_continuous_dataset(class_count)
    X[::7, 2] = np.nan
    kind = "Classifier" if class_count else "Regressor"
    estimator = getattr(boxwood, "Tree" + kind)(**options).fit(X, y, weights)
    reference = getattr(tree, "DecisionTree" + kind)(**options, random_state=0).fit(X, y, weights)
    np.testing.assert_allclose(predict_scores(estimator, X), predict_scores(reference, X), atol=1e-9)


@pytest.mark.parametrize("class_count", [0, 2, 4])
def test_boosting_matches_scikit_learn(class_count):
    X, y, weights = make_continuous_dataset(class_count)
    kind = "Classifier" if class_count else "Regressor"
    options = {"n_estimators": 15, "learning_rate": 0.2, "min_samples_leaf": 5}
    estimator = getattr(boxwood, "Boosting" + kind)(**options).fit(X, y, weights)
    reference = getattr(ensemble, "GradientBoosting" + kind)(**options, random_state=0).fit(X, y, weights)
    np.testing.assert_allclose(predict_scores(estimator, X), predict_scores(reference, X), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "reference_name", "options"),
    [
        ("ForestClassifier", "RandomForestClassifier", {}),
        ("ForestRegressor", "RandomForestRegressor", {}),
        ("BoostingRegressor", "GradientBoostingRegressor", {"subsample": 0.5, "max_features": 0.5}),
    ],
)
def test_randomized_learners_match_scikit_learn_accuracy(name, reference_name, options):
    X, y = load_digits(return_X_y=True) if "Classifier" in name else make_friedman1(1800, noise=1, random_state=0)
    pair = getattr(boxwood, name)(**options), getattr(ensemble, reference_name)(**options, random_state=0)
    actual_score, reference_score = (estimator.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) for estimator in pair)
    assert actual_score > reference_score - 0.015


@pytest.mark.parametrize("name", ["ForestClassifier", "BoostingClassifier"])
def test_fit_accepts_text_and_missing_values(name, loans):
    X, y = loans
    fitted = getattr(boxwood, name)().fit(X[:1500], y[:1500])
    assert fitted.score(X[1500:], y[1500:]) > (y == "repaid").mean() + 0.05
    assert list(fitted.classes_) == ["default", "repaid"]
    np.testing.assert_array_equal(fitted.model_.predict(X), fitted.predict(X))
    expected = fitted.predict_proba(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(X), expected)
    np.testing.assert_array_equal(fitted.predict_proba(X[X.columns[::-1]]), expected)
    np.testing.assert_array_equal(fitted.predict_proba(pl.read_csv(LOANS_CSV)), expected)


def test_forest_depends_on_seed_not_row_order(loans):
    X, y = loans
    expected = boxwood.ForestClassifier(10).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(boxwood.ForestClassifier(10).fit(X[::-1], y[::-1]).predict_proba(X), expected)
    assert not np.array_equal(boxwood.ForestClassifier(10, random_state=1).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_fit_handles_high_cardinality_features(name):
    generator = np.random.default_rng(0)
    row_count = 40_000
    shop, noise = generator.integers(0, 2000, (2, row_count))
    x = generator.standard_normal(row_count)
    y = x + 2 * (shop % 2) - 1 + generator.standard_normal(row_count) / 2 > 0
    X = pd.DataFrame(
        {"x": x, "shop": shop.astype(str), "noise": noise.astype(str), "id": np.arange(row_count).astype(str)}
    )

    def fit_and_score(frame):
        options = {"max_depth": 5} if name.startswith("Tree") else {"n_estimators": 30}
        return getattr(boxwood, name)(**options).fit(frame[:30_000], y[:30_000]).score(frame[30_000:], y[30_000:])

    full_score = fit_and_score(X)
    assert full_score > fit_and_score(X[["x", "shop"]]) - 0.015
    assert full_score > fit_and_score(X[["x"]]) + 0.1


def test_tree_handles_more_levels_than_bins():
    codes = np.arange(280_000) % 70_000
    X, y = pd.DataFrame({"code": pd.Categorical(codes.astype(str))}), codes % 2
    assert boxwood.TreeClassifier().fit(X, y).score(X, y) > 0.95


def test_unseen_and_missing_values_follow_majority_branch():
    X = pd.DataFrame({"colour": ["red"] * 2 + ["blue"] * 5})
    for y in ([0] * 2 + [1] * 5, [1] * 2 + [0] * 5):
        fitted = boxwood.TreeClassifier().fit(X, y)
        assert list(fitted.predict(pd.DataFrame({"colour": ["green", None, "red"]}))) == [y[-1], y[-1], y[0]]


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_pickled_model_distinguishes_infinity_from_missing(name):
    X = np.repeat([-np.inf, -1, 1, np.inf, np.nan], 20).reshape(-1, 1)
    y = np.repeat(list("abcde"), 20)
    fitted = pickle.loads(pickle.dumps(getattr(boxwood, name)().fit(X, y)))
    np.testing.assert_array_equal(fitted.predict(X), y)


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"n_estimators": 0}, None, "n_estimators is 0"),
        ({"max_depth": 2.5}, None, "max_depth is 2.5"),
        ({"max_features": 9}, None, "use at most 1"),
        ({"learning_rate": -1}, None, "learning_rate is -1"),
        ({}, [1, -1], "weight of row 2 is -1"),
        ({}, [np.nan, 1], "weight of row 1 is missing"),
    ],
)
def test_fit_reports_invalid_parameters(options, weights, message):
    with pytest.raises(boxwood.Error, match=message):
        boxwood.BoostingRegressor(**options).fit([[0], [1]], [0, 1], weights)


def run_train(*arguments):
    command = [sys.executable, "-m", "boxwood", "train", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("learner", "name"), [("tree", "Tree"), ("forest", "Forest"), ("boosting", "Boosting")])
def test_train_command_matches_estimator(learner, name, loans, tmp_path):
    X, y = loans
    path = tmp_path / "model.json"
    options = "--learner", learner, "--max-depth", 4, "--seed", 3, "--weight", "term_months"
    result = run_train(LOANS_CSV, "--target", "outcome", *options, "-o", path)
    assert "to predict 'outcome' from 9 features, on 2,000 rows" in result.stdout
    fitted = getattr(boxwood, name + "Classifier")(max_depth=4, random_state=3)
    fitted.fit(X.drop(columns="term_months"), y, X["term_months"])
    np.testing.assert_array_equal(boxwood.import_model(path).predict_proba(X), fitted.predict_proba(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--learner", "cart", "--trees", 5], "does not apply to the learner 'cart'"),
        (["--learner", "bosting"], "did you mean 'boosting'?"),
        (["--weight", "purpose"], "is not numeric"),
        (["--weight", "income"], "is missing"),
    ],
)
def test_train_preserves_output_on_invalid_input(options, message, tmp_path):
    path = tmp_path / "model.json"
    path.write_text("earlier")
    result = run_train(LOANS_CSV, "--target", "outcome", *options, "-o", path)
    assert (result.returncode, path.read_text()) == (2, "earlier")
    assert message in result.stderr


def test_train_does_not_overwrite_input(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("x,y\n1,a\n2,b\n")
    assert run_train(path, "--target", "y", "-o", path).returncode == 2
    assert path.read_text() == "x,y\n1,a\n2,b\n"

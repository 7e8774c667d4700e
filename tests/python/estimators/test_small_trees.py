"""CART and Ctree against R's rpart and partykit, whose results from_r/make.R saved, and against scikit-learn."""

import boxwood
import numpy as np
import pandas as pd
import pytest
from repository_paths import R_REFERENCE_DIRECTORY
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

ROWS, LEAVES, TESTS = (pd.read_csv(R_REFERENCE_DIRECTORY / f"{name}.csv") for name in ("rows", "leaves", "tests"))
COMPLETE_FEATURES = ["x", "z", "count", "noise", "constant", "colour", "region", "flag"]
TIED_CASE = "cart two default"  # rpart's rounding picks the later of two features that gain the same
OPTIONS = {
    "shallow": {"max_depth": 2},
    "coarse": {"cp": 0.03},
    "fine": {"cp": 0, "min_samples_split": 40, "min_samples_leaf": 15},
    "loose": {"alpha": 0.4, "min_samples_split": 60, "min_samples_leaf": 25},
}


def make_case(case):
    learner, target, variant = case.split()
    estimator_class = getattr(boxwood, learner.title() + ("Regressor" if target == "value" else "Classifier"))
    features = ["x_gaps", "z", "count", "colour_gaps", "flag"] if variant == "gaps" else COMPLETE_FEATURES
    return estimator_class(**OPTIONS.get(variant, {})), ROWS[features], ROWS[target]


def get_leaf_indices(fitted, X):
    """Returns the leaf index of each row, numbered in order of first occurrence."""
    return pd.factorize(boxwood.extract(fitted, X, method="paths").deciding_rule(X))[0]


def test_cart_matches_rpart_impurity_on_tied_splits():
    estimator, X, y = make_case(TIED_CASE)
    actual, expected = get_leaf_indices(estimator.fit(X, y), X), pd.factorize(LEAVES[TIED_CASE])[0]
    gini = [
        (y == "yes").groupby(leaves).transform(lambda leaf: leaf.var(ddof=0)).sum() for leaves in (actual, expected)
    ]
    assert gini[0] == pytest.approx(gini[1], rel=1e-12)
    assert (
        len(set(zip(actual, expected, strict=True))) <= actual.max() + 3 == expected.max() + 3
    )  # only two leaves differ


@pytest.mark.parametrize("case", LEAVES.columns.drop(TIED_CASE))
def test_leaves_match_r(case):
    estimator, X, y = make_case(case)
    np.testing.assert_array_equal(get_leaf_indices(estimator.fit(X, y), X), pd.factorize(LEAVES[case])[0])
    if y.name == "value":
        np.testing.assert_allclose(estimator.predict(X), y.groupby(LEAVES[case]).transform("mean"))
    else:
        probabilities = pd.get_dummies(y).groupby(LEAVES[case]).transform("mean")
        np.testing.assert_allclose(estimator.predict_proba(X), probabilities)


@pytest.mark.parametrize("case", TESTS["case"].unique())
def test_ctree_statistics_match_partykit(case):
    estimator, X, y = make_case(case)
    for (node, last_leaf), expected in TESTS[TESTS["case"] == case].groupby(["node", "last_leaf"]):
        in_node = LEAVES[case].between(node, last_leaf)
        actual = estimator.test_features(X[in_node], y[in_node], "pandas")
        assert list(actual["feature"]) == list(expected["feature"])
        np.testing.assert_allclose(actual["statistic"], expected["statistic"], rtol=1e-7, atol=1e-12)
        np.testing.assert_allclose(actual["p_value"], expected["p_value"], rtol=1e-7)


@pytest.mark.parametrize("cp", [0.0005, 0.002, 0.01, 0.05])
def test_cart_pruning_matches_scikit_learn(cp):
    X, y = ROWS[["x", "z", "count", "noise"]].to_numpy(np.float32), ROWS["value"]
    sizes = {"min_samples_leaf": 7, "min_samples_split": 20}
    reference = DecisionTreeRegressor(ccp_alpha=cp * y.var(ddof=0), **sizes, random_state=0).fit(X, y)
    np.testing.assert_allclose(boxwood.CartRegressor(cp=cp).fit(X, y).predict(X), reference.predict(X))


@pytest.mark.parametrize("name", ["CartClassifier", "CartRegressor", "CtreeClassifier", "CtreeRegressor"])
def test_estimator_checks(name):
    check_estimator(getattr(boxwood, name)(), on_skip=None)


@pytest.mark.parametrize("name", ["CartRegressor", "CtreeRegressor"])
def test_fit_is_invariant_to_scale_and_integer_weights(name):
    X, y, make_estimator = ROWS[COMPLETE_FEATURES], ROWS["value"], getattr(boxwood, name)
    expected = make_estimator().fit(X, y).predict(X)
    for unit in (1e-200, 1e200):
        scaled = X.assign(x=X["x"] * unit)
        fitted = make_estimator().fit(scaled, y * unit, np.full(len(y), unit))
        np.testing.assert_allclose(fitted.predict(scaled), expected * unit)
    copies = X.index.repeat(ROWS["count"])
    np.testing.assert_allclose(
        make_estimator().fit(X, y, ROWS["count"]).predict(X), make_estimator().fit(X.loc[copies], y[copies]).predict(X)
    )


@pytest.mark.parametrize("name", ["CartClassifier", "CtreeClassifier"])
def test_fit_splits_on_infinity_and_ignores_identifiers(name):
    x = np.repeat([-np.inf, 0, np.inf], 100)
    X = pd.DataFrame({"name": np.arange(300).astype(str), "x": x, "empty": np.nan})
    y = np.repeat(list("abc"), 100)
    assert list(getattr(boxwood, name)().fit(X, y).predict(X.assign(name="new"))) == list(y)


def test_fit_uses_labels_of_categorical_target():
    X, y = ROWS[COMPLETE_FEATURES], ROWS["four"]
    categorical = y.astype(pd.CategoricalDtype(["unused", "c3", "c1", "c0", "c2"]))
    reference, fitted = (boxwood.CtreeClassifier().fit(X, target) for target in (y, categorical))
    assert list(fitted.classes_) == ["c0", "c1", "c2", "c3"]
    np.testing.assert_array_equal(fitted.predict_proba(X), reference.predict_proba(X))
    with pytest.raises(boxwood.InputError, match="row 5"):
        fitted.fit(X, categorical.mask(y.index == 4))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (boxwood.CartClassifier(cp=-1), "cp is -1; expected a number from 0 to 1"),
        (boxwood.CtreeClassifier(alpha=0), "alpha is 0; expected a number > 0"),
        (boxwood.CtreeClassifier(max_features=9), "use at most 8"),
    ],
)
def test_fit_reports_invalid_parameters(estimator, message):
    with pytest.raises(boxwood.OptionError, match=message):
        estimator.fit(ROWS[COMPLETE_FEATURES], ROWS["two"])

"""scikit-learn's trees and pipelines, imported and compared with scikit-learn itself."""

import copy

import boxwood
import numpy as np
import pandas as pd
import pytest
from boxwood._api.model import to_model
from boxwood._data.tables import to_table
from lightgbm import LGBMClassifier
from model_cases import assert_same_predictions, make_mixed_data, make_numeric_data
from sklearn import ensemble, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier
from xgboost import XGBClassifier


def make_forest():
    return ensemble.RandomForestClassifier(6, random_state=0)


def make_xgboost():
    return XGBClassifier(n_estimators=8, max_depth=4, n_jobs=1)


def make_histogram_boosting(**options):
    return ensemble.HistGradientBoostingClassifier(max_iter=8, min_samples_leaf=3, **options)


CLASSIFIERS = [
    (DecisionTreeClassifier(), 0.15),
    (ExtraTreeClassifier(), 0.15),
    (ensemble.RandomForestClassifier(8), 0.15),
    (ensemble.RandomForestClassifier(8, max_depth=3, class_weight="balanced"), 0),
    (ensemble.ExtraTreesClassifier(8), 0.15),
    (ensemble.BaggingClassifier(n_estimators=6, max_features=3, max_samples=6), 0.15),
    (ensemble.BaggingClassifier(n_estimators=6, bootstrap_features=True), 0),
    (ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=8), None),
    (ensemble.AdaBoostClassifier(DecisionTreeClassifier(), n_estimators=8), None),  # stops after one tree
    (ensemble.GradientBoostingClassifier(n_estimators=8), None),
    (make_histogram_boosting(), 0.15),
    (make_histogram_boosting(early_stopping=True, n_iter_no_change=1, learning_rate=1), 0),
]
REGRESSORS = [
    (DecisionTreeRegressor(), 0.15),
    (ensemble.RandomForestRegressor(4), 0.15),
    (ensemble.ExtraTreesRegressor(4), 0),
    (ensemble.BaggingRegressor(n_estimators=4, max_features=3), 0),
    (ensemble.AdaBoostRegressor(n_estimators=9), None),
    (ensemble.GradientBoostingRegressor(n_estimators=8, loss="huber"), None),
    (ensemble.GradientBoostingRegressor(n_estimators=8, init="zero"), None),
    (ensemble.HistGradientBoostingRegressor(max_iter=8, loss="poisson"), 0.15),
    (ensemble.HistGradientBoostingRegressor(max_iter=8, loss="gamma"), 0),
]


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize(("estimator", "missing"), CLASSIFIERS)
def test_imported_classifiers_match_library(estimator, missing, class_count):
    X, y = make_numeric_data(classes=class_count, missing=missing or 0)
    estimator.set_params(random_state=0).fit(X, np.array(["d", "c", "b", "a"])[y])
    assert_same_predictions(estimator, X, missing=missing is not None)


@pytest.mark.parametrize(("estimator", "missing"), REGRESSORS)
def test_imported_regressors_match_library(estimator, missing):
    X, y = make_numeric_data(classes=0, missing=missing or 0)
    assert_same_predictions(estimator.set_params(random_state=0).fit(X, y), X, missing=missing is not None)


def test_import_supports_exponential_loss():
    X, y = make_numeric_data()
    assert_same_predictions(
        ensemble.GradientBoostingClassifier(n_estimators=8, loss="exponential").fit(X, y), X, missing=False
    )


def test_import_rounds_input_but_not_threshold_to_float32():
    tree = DecisionTreeClassifier().fit([[0.1], [0.2]], [0, 1])
    assert boxwood.import_model(tree).predict([[0.15]]) == tree.predict([[0.15]]) == 1


@pytest.mark.parametrize(
    ("estimator", "label"),
    [(ensemble.GradientBoostingClassifier(n_estimators=2), 1), (make_histogram_boosting(), 0), (make_forest(), 0)],
)
def test_tie_breaking_matches_library(estimator, label):
    X, y = np.zeros((40, 1)), np.arange(40) % 2
    if isinstance(estimator, ensemble.RandomForestClassifier):
        estimator.set_params(bootstrap=False)
    assert set(boxwood.import_model(estimator.fit(X, y)).predict(X)) == set(estimator.predict(X)) == {label}


def test_import_handles_single_class_and_deep_tree():
    X = np.arange(1500.0).reshape(-1, 1)
    assert_same_predictions(make_forest().fit(X, np.ones(1500, int)), X)
    chain = DecisionTreeClassifier().fit(X, np.arange(1500) % 2)
    assert chain.get_depth() == 1499
    assert_same_predictions(chain, X)


def test_histogram_categories_match_by_name_and_unseen_is_missing():
    X, y = make_mixed_data()
    estimator = make_histogram_boosting().fit(X, y)
    model = assert_same_predictions(estimator, X)
    unseen = X.assign(colour=pd.Categorical(X.colour.astype(object).replace("b", "new")))
    assert_same_predictions(estimator, unseen, model)
    assert [use.used for use in model._core.feature_use()] == [True] * 4


@pytest.mark.parametrize(
    "transformers",
    [
        [StandardScaler()],
        [preprocessing.MinMaxScaler(clip=True), "passthrough", preprocessing.RobustScaler()],
        [SimpleImputer(add_indicator=True), preprocessing.MaxAbsScaler(), SelectKBest(k=7)],
        [StandardScaler(), SimpleImputer(strategy="median"), preprocessing.Binarizer(threshold=0.3)],
        [SimpleImputer(), SimpleImputer(missing_values=-1, strategy="constant", fill_value=2.5, add_indicator=True)],
        [make_union(StandardScaler(with_mean=False), make_pipeline(SimpleImputer(), StandardScaler()))],
    ],
)
@pytest.mark.parametrize("make_estimator", [make_forest, make_xgboost, make_histogram_boosting])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_import_folds_numeric_transformers(transformers, make_estimator, dtype):
    X, y = make_numeric_data(missing=0.1)
    X = X.astype(dtype)
    pipeline = make_pipeline(*transformers, make_estimator()).fit(X, y)
    assert_same_predictions(pipeline, X, boxwood.import_model(pipeline, X), tolerance=1e-6)


def test_import_supports_both_float_types_and_survives_refit():
    X, y = make_numeric_data()
    frame = pd.DataFrame(X, columns=list("abcde"))
    columns = make_column_transformer((StandardScaler(), ["a", "b"]), (StandardScaler(), ["c", "d", "e"]))
    pipeline = make_pipeline(columns, make_xgboost()).fit(frame, y)
    model, fitted = boxwood.import_model(pipeline), copy.deepcopy(pipeline)
    pipeline.fit(frame * 2, y)
    for rows in (frame.astype(np.float32), frame.astype(dict.fromkeys("cde", np.float32)), frame):
        np.testing.assert_allclose(model.predict_proba(rows.iloc[:, ::-1]), fitted.predict_proba(rows), atol=1e-6)


@pytest.mark.filterwarnings("ignore:Skipping features")
def test_import_handles_column_dropped_by_imputer():
    X, y = make_numeric_data()
    X[:, 1] = np.nan
    model = assert_same_predictions(make_pipeline(SimpleImputer(), make_forest()).fit(X, y), X)
    assert [use.used for use in model._core.feature_use()] == [True, False, True, True, True]


@pytest.mark.filterwarnings("ignore:Found unknown categories", "ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(handle_unknown="ignore"),
        OneHotEncoder(handle_unknown="ignore", drop="first", sparse_output=False),
        OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=40),
        make_pipeline(SimpleImputer(strategy="constant", fill_value="none"), OneHotEncoder(handle_unknown="ignore")),
        make_pipeline(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), StandardScaler()),
        preprocessing.TargetEncoder(),
    ],
)
@pytest.mark.parametrize(
    "make_estimator", [make_forest, make_xgboost, lambda: LGBMClassifier(n_estimators=8, n_jobs=1, verbose=-1)]
)
def test_import_folds_encoders(encoder, make_estimator):
    X, y = make_mixed_data(dtype=object)
    X["note"] = "not a number"
    columns = make_column_transformer(
        (encoder, ["floor", "colour"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age"]),
        ("passthrough", [2]),
        sparse_threshold=1,
    )
    pipeline = make_pipeline(columns, make_estimator())
    if make_estimator is make_forest:  # a forest rejects NaN in a sparse matrix
        pipeline.steps.insert(1, ("again", SimpleImputer()))
    model = assert_same_predictions(pipeline.fit(X, y), X, tolerance=1e-6)
    assert_same_predictions(pipeline, X.replace({"colour": {"b": "new"}, "floor": {10: 99}}), model, tolerance=1e-6)
    features = model._core.schema.features
    assert [feature.name for feature in features] == list(X.columns)
    assert {"a", "b", "z", "O'Neil"} <= set(features[1].levels)
    assert 18 < np.median(model._core.feature_use()[0].cuts) < 120


def test_import_maps_encoder_codes_to_categorical_splits():
    X, y = make_mixed_data(dtype=object)
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    columns = make_column_transformer((encoder, ["colour"]), remainder="passthrough")
    pipeline = make_pipeline(columns, make_histogram_boosting(categorical_features=[0, 3])).fit(X, y)
    assert_same_predictions(pipeline, X.replace({"colour": {"b": "new"}, "floor": {10: 99}}))


def test_import_unwraps_grid_search():
    X, y = make_numeric_data()
    inner = GridSearchCV(make_pipeline(StandardScaler(), make_forest()), {"standardscaler__with_std": [True]}, cv=2)
    assert_same_predictions(make_pipeline(preprocessing.MinMaxScaler(), inner).fit(X, y), X)


class NegatedTreeRegressor(DecisionTreeRegressor):
    def predict(self, X):
        return -super().predict(X)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (make_pipeline(PCA(2), make_forest()), "PCA"),
        (make_pipeline(preprocessing.FunctionTransformer(np.abs), make_forest()), "FunctionTransformer"),
        (ensemble.GradientBoostingRegressor(n_estimators=2, init=LinearRegression()), "starts from a LinearRegression"),
        (make_pipeline(StandardScaler(), ensemble.BaggingClassifier(LogisticRegression(), 2)), "LogisticRegression"),
        (NegatedTreeRegressor(), "not a supported tree ensemble"),
    ],
)
def test_unsupported_estimator_is_rejected_or_used_as_black_box(estimator, cause, caplog):
    X, y = make_numeric_data()
    estimator.fit(X, y)
    with pytest.raises(boxwood.InputError, match=cause):
        boxwood.import_model(estimator)
    np.testing.assert_array_equal(to_model(estimator, X, to_table(X)).predict(X), estimator.predict(X))
    assert cause in caplog.text
    assert "black box" in caplog.text

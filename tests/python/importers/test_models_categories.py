"""Categorical splits, and category codes against labels, compared with the source libraries."""

import json
import pickle
import subprocess
import sys

import boxwood
import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from model_cases import assert_same_predictions, make_mixed_data, make_numeric_data
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

CATEGORICAL = {"categorical_features": ["colour", "floor"], "random_state": 0}
LIGHTGBM = {"n_estimators": 6, "min_child_samples": 3, "min_data_per_group": 3, "n_jobs": 1, "verbose": -1}


def run_command(directory, *arguments):
    return subprocess.run([sys.executable, "-m", "boxwood", *arguments], cwd=directory, capture_output=True, text=True)


@pytest.mark.parametrize("dtype", ["category", object])
@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(**CATEGORICAL),
        DecisionTreeRegressor(ccp_alpha=1e-3, **CATEGORICAL),
        ExtraTreeClassifier(**CATEGORICAL),
        ensemble.RandomForestClassifier(4, **CATEGORICAL),
        ensemble.ExtraTreesRegressor(4, **CATEGORICAL),
    ],
)
def test_scikit_categorical_splits_match_library(estimator, dtype):
    X, y = make_mixed_data(dtype=dtype)
    model = assert_same_predictions(estimator.fit(X, y), X, boxwood.import_model(estimator, X))
    unseen = X.astype({"colour": object, "floor": int}).replace({"colour": {"b": "new"}, "floor": {10: 99}})
    assert_same_predictions(estimator, unseen, pickle.loads(pickle.dumps(model)))


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier, ensemble.HistGradientBoostingClassifier])
def test_scikit_treats_none_as_category(estimator):
    X, y = make_mixed_data(dtype=object)
    X["colour"] = pd.Series([None if pd.isna(value) else value for value in X.colour], dtype=object)
    assert_same_predictions(estimator(max_depth=4, **CATEGORICAL).fit(X, y), X)


def test_scikit_hash_splits_on_over_256_levels():
    random = np.random.default_rng(0)
    X = random.integers(0, 700, (2000, 1)) * 3.0
    assert_same_predictions(ExtraTreeClassifier(categorical_features=[0]).fit(X, random.integers(0, 3, 2000)), X)


@pytest.mark.parametrize(
    "wrapper", [ensemble.BaggingClassifier, ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor]
)
def test_scikit_members_with_separate_encoders(wrapper):
    X, y = make_numeric_data()
    tree = DecisionTreeRegressor if wrapper is ensemble.AdaBoostRegressor else DecisionTreeClassifier
    estimator = wrapper(tree(max_depth=3, categorical_features=[1, 2]), n_estimators=5, random_state=0).fit(X, y)
    assert_same_predictions(estimator, np.vstack([X, X + 1]), missing=False)


def test_scikit_categorical_splits_after_an_encoder():
    X, y = make_mixed_data(dtype=object)
    columns = make_column_transformer((OrdinalEncoder(), ["colour"]), remainder="passthrough")
    assert_same_predictions(make_pipeline(columns, DecisionTreeClassifier(categorical_features=[0, 3])).fit(X, y), X)


def make_quarters():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"amount": random.normal(size=300), "quarter": pd.Categorical(random.integers(1, 5, 300), [3, 1, 2, 4])}
    )
    return X, X.quarter.isin([2, 3]).to_numpy().astype(int)


def test_xgboost_file_without_labels_requires_categories(tmp_path):
    X, y = make_quarters()
    estimator = xgboost.XGBClassifier(n_estimators=4, enable_categorical=True, n_jobs=1).fit(X, y)
    document = json.loads(estimator.get_booster().save_raw("json")) | {"version": [3, 0, 5]}
    del document["learner"]["gradient_booster"]["model"]["cats"]
    (path := tmp_path / "model.json").write_text(json.dumps(document))
    integers = X.astype({"quarter": int})
    model = pickle.loads(pickle.dumps(boxwood.import_model(path)))
    np.testing.assert_array_equal(model.predict(X), y)
    np.testing.assert_array_equal(model.predict(np.column_stack([X.amount, X.quarter.cat.codes])), y)
    np.testing.assert_array_equal(boxwood.extract(path, X).predict(X), y)
    with pytest.raises(boxwood.InputError, match=r"labels or codes.*--categories quarter="):
        model.predict(integers)
    with pytest.raises(boxwood.InputError, match="labels or codes"):
        model.export("sql")
    for labelled in (boxwood.import_model(path, X), boxwood.import_model(model, categories={"quarter": [3, 1, 2, 4]})):
        np.testing.assert_array_equal(labelled.predict(integers), y)
    with pytest.raises(boxwood.OptionError, match="'amount'"):
        boxwood.import_model(path, categories={"amount": [1, 2]})

    X.to_csv(tmp_path / "rows.csv", index=False)
    assert "--categories" in run_command(tmp_path, "predict", "model.json", "rows.csv").stderr
    output = run_command(tmp_path, "predict", "model.json", "rows.csv", "--categories", "quarter=3,1,2,4").stdout
    assert output.split()[1:] == list(map(str, y))
    exported = run_command(tmp_path, "export", "model.json", "--to", "sql", "--categories", "quarter=3,1,2,4")
    assert exported.stdout == boxwood.import_model(path, X).export("sql")


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    "estimator",
    [xgboost.XGBClassifier(n_estimators=6, enable_categorical=True, n_jobs=1), lightgbm.LGBMClassifier(**LIGHTGBM)],
)
def test_numeric_array_is_read_as_category_codes(estimator):
    X, y = make_mixed_data()
    X["colour"] = X.colour.cat.set_categories(["unused", *X.colour.cat.categories])  # saving removes it
    model = boxwood.import_model(estimator.fit(X, y), X)
    frame = X.assign(colour=X.colour.cat.codes.replace(-1, np.nan), floor=X.floor.cat.codes)
    codes = frame.to_numpy(float)
    fractional = codes + np.array([0, 0.7, 0, 0.2])
    for copy in (model, pickle.loads(pickle.dumps(model)), boxwood.InterpretableMlp(model)):
        for rows in (X, codes, fractional):
            np.testing.assert_allclose(copy.predict_proba(rows), estimator.predict_proba(rows), atol=1e-6)
        with pytest.raises(boxwood.InputError, match=r"'colour'.*holds numbers"):
            copy.predict(frame)


def test_lightgbm_category_list_is_not_assigned_to_constant_column(tmp_path):
    X, y = make_quarters()
    X = X.assign(quarter=X.quarter.cat.as_ordered(), year=2024)
    lightgbm.LGBMClassifier(**LIGHTGBM).fit(X, y).booster_.save_model(path := tmp_path / "model.txt")
    integers = X.astype({"quarter": int})
    for rows in (None, integers):
        with pytest.raises(boxwood.InputError, match=r"which column.*'quarter'.*--categories"):
            boxwood.import_model(path, rows)
    for model in (boxwood.import_model(path, X), boxwood.import_model(path, categories={"quarter": [3, 1, 2, 4]})):
        np.testing.assert_array_equal(model.predict(integers), y)


@pytest.mark.parametrize("loss", ["MultiClass", "MultiClassOneVsAll"])
@pytest.mark.parametrize(
    ("options", "labels"), [({"classes_count": 5}, [0, 2, 4]), ({"class_names": list("zqba")}, list("abz"))]
)
def test_catboost_keeps_classes_absent_from_training(options, labels, loss):
    X, y = make_numeric_data(classes=3)
    estimator = catboost.CatBoostClassifier(
        4, loss_function=loss, thread_count=1, verbose=False, allow_writing_files=False, **options
    )
    assert_same_predictions(estimator.fit(X, np.array(labels)[y]), X, tolerance=1e-9)


@pytest.mark.parametrize("columns", [["shop", "rating"], ["rating", "shop"]])
def test_lightgbm_category_list_is_not_assigned_to_integer_categorical_feature(tmp_path, columns):
    random = np.random.default_rng(0)
    shop, rating = random.integers(0, 4, 300), random.integers(1, 6, 300)
    X = pd.DataFrame({"shop": shop, "rating": pd.Categorical(rating, ordered=True)})[columns]
    estimator = lightgbm.LGBMClassifier(**LIGHTGBM).fit(X, (rating >= 4) ^ (shop == 2), categorical_feature=["shop"])
    estimator.booster_.save_model(tmp_path / "model.txt")
    expected = estimator.predict(X).astype(int).tolist()
    assert boxwood.import_model(tmp_path / "model.txt", X).predict(X).tolist() == expected
    X.to_csv(tmp_path / "rows.csv", index=False)
    assert "--categories" in run_command(tmp_path, "predict", "model.txt", "rows.csv").stderr
    output = run_command(tmp_path, "predict", "model.txt", "rows.csv", "--categories", "rating=1,2,3,4,5").stdout
    assert output.split()[1:] == list(map(str, expected))


def test_lightgbm_integer_category_beside_indicator_is_not_ambiguous():
    X, y = make_quarters()
    X["flag"] = np.arange(len(X)) % 2
    estimator = lightgbm.LGBMClassifier(**LIGHTGBM).fit(X, y & X.flag)
    np.testing.assert_array_equal(boxwood.import_model(estimator).predict(X), estimator.predict(X))


def test_histogram_boosting_accepts_boolean_category():
    X, y = pd.DataFrame({"member": pd.Categorical([True, False] * 50)}), [1, 0] * 50
    estimator = ensemble.HistGradientBoostingClassifier(max_iter=3).fit(X, y)
    assert boxwood.import_model(estimator).predict(X).tolist() == y

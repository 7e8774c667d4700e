"""Model files: they predict the same for every storage type, and hold no value that they do not need."""

import json
import pickle

import boxwood
import lightgbm
import numpy as np
import pandas as pd
import pytest
from repository_paths import SAVED_DIRECTORY
from scipy.sparse import csr_matrix
from sklearn import preprocessing
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier


@pytest.mark.parametrize("passes_rows", [False, True])
@pytest.mark.parametrize(
    "transformers",
    [
        [],
        [preprocessing.MaxAbsScaler()],
        [SimpleImputer(), preprocessing.StandardScaler(with_mean=False)],
        [make_column_transformer((preprocessing.MaxAbsScaler(), [0, 1]), sparse_threshold=0)],
    ],
)
def test_save_preserves_storage_type_handling(transformers, passes_rows, tmp_path):
    random = np.random.default_rng(0)
    dense = random.normal(size=(400, 3)) * (random.random((400, 3)) < 0.5)
    sparse = csr_matrix(dense)
    pipeline = make_pipeline(*transformers, XGBClassifier(n_estimators=5, n_jobs=1))
    pipeline.fit(sparse, (dense[:, 0] == 0) ^ (dense[:, 1] > 0.2))
    stored_zeros = sparse.copy()
    stored_zeros.data[::3] = 0
    model = boxwood.import_model(pipeline, sparse if passes_rows else None)
    model.save(path := tmp_path / "model.json")
    if len(transformers) == 2:
        assert json.loads(path.read_text())["version"] == 2
    reloaded = pickle.loads(pickle.dumps(boxwood.import_model(path, sparse)))
    for copy in (model, boxwood.load(path), pickle.loads(pickle.dumps(model)), reloaded):
        for rows in (sparse, dense, sparse.astype(np.float32), dense.astype(np.float32), stored_zeros):
            np.testing.assert_allclose(copy.predict_proba(rows), pipeline.predict_proba(rows), atol=1e-6)


def test_lightgbm_rounds_integer_arrays():
    X = np.repeat(2**24 + np.arange(8.0), 30).reshape(-1, 1)
    estimator = lightgbm.LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1).fit(X, X[:, 0] % 8)
    model = pickle.loads(pickle.dumps(boxwood.import_model(estimator)))
    assert not np.allclose(estimator.predict(X), estimator.predict(X.astype(np.int64)))
    for rows in (X, X.astype(np.int64)):
        np.testing.assert_allclose(model.predict(rows), estimator.predict(rows))


def make_marked_table():
    """Each text column has a marker in one row, whose class contradicts the rule."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "amount": random.normal(size=300),
            "colour": random.choice(["red", "blue", "green"], 300),
            "flag": "constant",
            "message": [f"text {row}" for row in range(300)],
        }
    )
    y = ((X.colour == "red") ^ (X.amount > 1)).to_numpy().astype(int)
    X.loc[7, ["colour", "flag", "message"]] = "A-MARKER"
    y[7] = 1
    return X.astype({"colour": "category"}), y


def assert_saved_without_marker(model, X, path):
    model.save(path)
    assert "MARKER" not in path.read_text()
    assert "text 1" not in path.read_text()
    np.testing.assert_array_equal(boxwood.load(path).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    "estimator",
    [
        boxwood.ForestClassifier(n_estimators=10),
        boxwood.BoostingClassifier(n_estimators=10, max_depth=6),
        boxwood.DimlpClassifier(n_estimators=2, epochs=100),
        boxwood.DimlpClassifier(n_estimators=2, epochs=100, smote=True),
    ],
)
def test_learners_treat_rare_levels_as_unseen(estimator, tmp_path):
    X, y = make_marked_table()
    model = estimator.fit(X, y).model_
    assert estimator.score(X, y) > 0.8
    assert_saved_without_marker(model, X, tmp_path / "model.json")
    unseen = X.astype(object).replace("A-MARKER", "unseen").astype({"amount": float})
    np.testing.assert_array_equal(model.predict_proba(unseen), model.predict_proba(X))
    if not isinstance(estimator, boxwood.DimlpClassifier):
        assert all("MARKER" not in model.export(target) for target in ("sql", "python", "c", "java"))


def test_import_omits_unused_levels(tmp_path):
    X, y = make_marked_table()
    encoder = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, ["colour"]), ("passthrough", ["amount"]))
    pipeline = make_pipeline(columns, HistGradientBoostingClassifier(max_iter=5)).fit(X, y)
    assert_saved_without_marker(boxwood.import_model(pipeline, X), X, tmp_path / "model.json")
    X = X.astype({"flag": "category", "message": "category"})
    booster = lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(X, y)
    assert_saved_without_marker(boxwood.import_model(booster, X), X, tmp_path / "model.json")


def test_resaving_old_file_removes_unused_levels(tmp_path):
    directory = SAVED_DIRECTORY
    document = json.loads((directory / "model-v1.json").read_text())
    next(feature for feature in document["schema"]["features"] if "levels" in feature)["levels"].append("A-MARKER")
    (path := tmp_path / "old.json").write_text(json.dumps(document))
    assert_saved_without_marker(boxwood.load(path), pd.read_csv(directory / "model-v1.csv"), path)


@pytest.mark.parametrize(("used", "unused"), [("1", "1.0"), ("red", "Red"), (None, "NA")])
def test_save_keeps_alternate_spelling_of_used_level(used, unused, tmp_path):
    X = pd.DataFrame({"size": [used] * 20 + [unused] * 30 + ["large"] * 30})
    y = np.arange(80) < 20
    boxwood.TreeClassifier().fit(X, y).model_.save(path := tmp_path / "model.json")
    np.testing.assert_array_equal(boxwood.load(path).predict(X), y)

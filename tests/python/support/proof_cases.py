"""Small third-party models, and a grid with one row in each cell of their partitions, for exhaustive checks."""

import functools
import itertools
import warnings

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier, LGBMRegressor
from model_cases import add_float_neighbours
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier, XGBRegressor

LEVELS = ["x", "y", "z"]
TYPES = {"a": float, "b": float, "k": pd.CategoricalDtype(LEVELS)}


def make_training_data(classes):
    """Return integers in 0..3 and a category, with missing values, and labels (or, for `classes=0`, real targets)."""
    random = np.random.default_rng(classes)
    X = pd.DataFrame({"a": random.integers(4, size=400), "b": random.integers(4, size=400)})
    X = X.assign(k=random.choice(LEVELS, 400)).astype(TYPES).mask(random.random((400, 3)) < 0.08)
    score = X.a.fillna(3) - (X.b.fillna(0) - 1).abs() + 1.5 * (X.k == "y") + random.normal(0, 0.7, 400)
    return X, pd.qcut(score, classes, labels=False).to_numpy() if classes else score.to_numpy()


def _make_encoded_pipeline(encoder, model):
    return make_pipeline(make_column_transformer((encoder, ["k"]), remainder="passthrough"), model)


def _make_one_hot_encoder():
    return OneHotEncoder(handle_unknown="ignore", sparse_output=False)


BOOSTING_OPTIONS = {"n_estimators": 8, "max_depth": 3, "n_jobs": 1, "learning_rate": 0.4}
LIGHTGBM_OPTIONS = {**BOOSTING_OPTIONS, "verbose": -1, "min_data_per_group": 5, "min_child_samples": 5}
MODELS = {
    "forest": (2, lambda: _make_encoded_pipeline(_make_one_hot_encoder(), RandomForestClassifier(6, random_state=0))),
    "forest of 3 classes": (
        3,
        lambda: _make_encoded_pipeline(_make_one_hot_encoder(), RandomForestClassifier(6, max_depth=4, random_state=0)),
    ),
    "histogram boosting": (2, lambda: HistGradientBoostingClassifier(max_iter=8, learning_rate=0.4)),
    "XGBoost": (2, lambda: XGBClassifier(**BOOSTING_OPTIONS, enable_categorical=True)),
    "XGBoost of 3 classes": (3, lambda: XGBClassifier(**BOOSTING_OPTIONS, enable_categorical=True)),
    "XGBoost regression": (0, lambda: XGBRegressor(**BOOSTING_OPTIONS, enable_categorical=True)),
    "LightGBM": (2, lambda: LGBMClassifier(**LIGHTGBM_OPTIONS)),
    "LightGBM regression": (0, lambda: LGBMRegressor(**LIGHTGBM_OPTIONS)),
    "CatBoost": (
        2,
        lambda: _make_encoded_pipeline(
            _make_one_hot_encoder(),
            CatBoostClassifier(8, depth=3, verbose=False, allow_writing_files=False, thread_count=1),
        ),
    ),
}


@functools.cache
def fit_model(name):
    """Return the fitted model and its training rows."""
    classes, make_model = MODELS[name]
    X, y = make_training_data(classes)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return make_model().fit(X, y), X


@functools.cache
def make_cell_grid():
    """Model thresholds are multiples of 0.5, up to rounding error; rule thresholds are integers."""
    halves = np.arange(7) / 2
    values = [*np.unique(add_float_neighbours(halves)), *(halves + 0.25), -1, np.nan]
    return pd.DataFrame(itertools.product(values, values, [*LEVELS, None]), columns=list(TYPES)).astype(TYPES)


def make_random_conditions(random):
    """The categorical condition uses "in", because some libraries reject unseen levels."""
    levels = random.choice(LEVELS, random.integers(1, 4), replace=False).tolist()
    conditions = [{"feature": "k", "op": "in", "value": levels}]
    for name, ops in itertools.product("ab", (["<", "<="], [">", ">="])):
        if random.random() < 0.6:
            conditions.append({"feature": name, "op": str(random.choice(ops)), "value": int(random.integers(4))})
    return [condition | {"or_missing": bool(random.random() < 0.25)} for condition in conditions]


def make_row(values, template):
    return pd.DataFrame([values])[template.columns].astype(template.dtypes)

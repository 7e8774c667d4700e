"""Synthetic credit applicants and a model fitted to them."""

from functools import cache

import numpy as np
import pandas as pd
from xgboost import XGBClassifier

GRADES = ["poor", "fair", "good", "fine", "best"]


def make_applicants(row_count, seed=0):
    """Return the features and the labels (1 for a default)."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "debt": random.integers(0, 100, row_count),
            "income": random.integers(10, 100, row_count),
            "grade": pd.Categorical(random.choice(GRADES, row_count), sorted(GRADES)),
            "sex": pd.Categorical(random.choice(["f", "m"], row_count)),
        }
    )
    log_odds = X.debt / 20 - X.income / 25 - 0.6 * X.grade.map(GRADES.index).astype(int) + 0.5 * (X.sex == "m") - 1.5
    return X, (random.random(row_count) < 1 / (1 + np.exp(-log_odds))).astype(int).to_numpy()


@cache
def fit_credit_model():
    """Return (model, X_train, y_train, X_test, y_test)."""
    X, y = make_applicants(3000)
    model = XGBClassifier(n_estimators=30, max_depth=3, enable_categorical=True, n_jobs=1).fit(X, y)
    return model, X, y, *make_applicants(2000, seed=1)


def list_conditions(rules):
    return [condition for rule in rules.to_dict()["rules"] for condition in rule["if"]]

"""The data and the models that the benchmarks of explanations and proofs share."""

import argparse
import operator
from pathlib import Path

from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from workloads import load_folds
from xgboost import XGBClassifier

SETS = ["australian", "breast_cancer", "heart", "ionosphere", "mammographic", "eeg_eye"]
MODELS = {
    "XGBoost": lambda: XGBClassifier(n_estimators=100, max_depth=4, n_jobs=1, random_state=0),
    "forest": lambda: RandomForestClassifier(100, random_state=0),
}
MAX_TRAINING_ROWS = 2000
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def parse_arguments(description, rows, seconds=None):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the directory of the CSV files")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=list(MODELS))
    parser.add_argument("--rows", type=int, default=rows, help="test rows for each set and model")
    if seconds is not None:
        parser.add_argument("--seconds", type=float, default=seconds, help="time limit per tool and query")
    parser.add_argument("--alone", action="store_true", help="skip the peer")
    return parser.parse_args()


def iterate_cases(options):
    """Yields the case's table labels, fitted model, training rows and a shuffled held-out third. Arrays are float32."""
    for name in options.sets:
        fold = load_folds(options.data, name, 1)[0]
        X = fold.train.fillna(fold.train.median()).to_numpy("float32")
        train, test, y, _ = train_test_split(X, fold.y, test_size=1 / 3, stratify=fold.y, random_state=0)
        train, y = train[:MAX_TRAINING_ROWS], y[:MAX_TRAINING_ROWS]
        for kind in options.models:
            yield {"set": name, "model": kind}, MODELS[kind]().fit(train, y), train, test

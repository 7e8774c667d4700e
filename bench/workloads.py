"""The data, folds and models that the extraction benchmarks share."""

import argparse
import logging
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import KFold, StratifiedKFold

SMALL_SETS = ["australian", "breast_cancer", "divorce", "heart", "ionosphere", "mammographic", "student_math", "voting"]
MODELS = {
    "forest": lambda: RandomForestClassifier(100, random_state=0),
    "forest, depth 3": lambda: RandomForestClassifier(100, max_depth=3, random_state=0),
    "boosting, depth 1": lambda: GradientBoostingClassifier(n_estimators=100, max_depth=1, random_state=0),
    "boosting, depth 3": lambda: GradientBoostingClassifier(n_estimators=100, max_depth=3, random_state=0),
}


@dataclass
class Fold:
    """Text columns are one-hot, in place and in sorted order, with a missing value as one more level."""

    train: pd.DataFrame
    y: np.ndarray
    test: pd.DataFrame


def load_folds(directory, name, fold_count=10):
    """Returns the first `fold_count` of ten shuffled folds. Classes are numbered in sorted order."""
    frame = pd.read_csv(directory / f"{name}.csv")
    target = frame.pop(frame.columns[-1])
    y = pd.factorize(target, sort=True)[0] if target.name == "class" else target.to_numpy(float)
    parts = [
        column.astype(float)
        if pd.api.types.is_numeric_dtype(column)
        else pd.get_dummies(column.fillna("?"), prefix=column.name, dtype=float)
        for _, column in frame.items()
    ]
    X = pd.concat(parts, axis=1).copy()
    splitter = (StratifiedKFold if target.name == "class" else KFold)(10, shuffle=True, random_state=0)
    return [Fold(X.iloc[train], y[train], X.iloc[test]) for train, test in list(splitter.split(X, y))[:fold_count]]


def time_call(function, *arguments, **keywords):
    """Returns the result of `function` and its wall time in seconds."""
    start = time.perf_counter()
    return function(*arguments, **keywords), time.perf_counter() - start


def print_row(*cells):
    print("|", " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))


def average_results(results):
    """Averages dictionaries key by key, ignoring NaN."""
    return pd.DataFrame(results).astype(float).mean().to_dict()


def run_parts(description, **parts):
    """Runs a benchmark's command line: a data directory, then the keys of `parts` to run (default: all)."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("directory", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    logging.getLogger("boxwood").setLevel(logging.ERROR)
    for name in arguments.parts:
        parts[name](arguments.directory)


def print_table(title, rows):
    """Prints dictionaries as a Markdown table."""
    print(f"\n### {title}\n")
    print_header(*rows[0])
    for row in rows:
        print_row(*(row[name] for name in rows[0]))

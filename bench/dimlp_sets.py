"""The papers' data sets and network sizes, and the ensembles that the DIMLP benchmarks share."""

import argparse
import logging
import pickle
from functools import partial
from pathlib import Path

import boxwood
import numpy as np
import pandas as pd

LARGE_SETS = ["chess", "connect4", "eeg_eye", "letter"]
HIDDEN_UNITS = {
    "australian": 20,
    "breast_cancer": 20,
    "divorce": 2,
    "heart": 10,
    "ionosphere": 10,
    "mammographic": 50,
    "student_math": 6,
    "voting": 10,
    "covid_symptoms": 100,
    "chess": 200,
    "connect4": 40,
    "eeg_eye": 100,
    "letter": 200,
}
# Variants of chess with the board's files encoded as numbers, like its ranks. Each lists the columns that it drops.
CHESS_VARIANTS = {"chess_6_numbers": [], "chess_5_numbers": ["white_rook_rank"]}
ROWS_PER_NETWORK = 3_000_000


def make_parser(description, sets):
    logging.getLogger("boxwood").setLevel(logging.ERROR)
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--sets", nargs="+", default=sets, choices=[*HIDDEN_UNITS, *CHESS_VARIANTS])
    parser.add_argument("--full", action="store_true", help="lift the caps on folds, networks and epochs; takes days")
    parser.add_argument("--keep", type=Path, help="cache directory for large ensembles and peer results")
    parser.add_argument("--threads", type=int, default=1)
    return parser


def get_source_name(name):
    return "chess" if name in CHESS_VARIANTS else name


def load_dataset(arguments, name):
    X = pd.read_csv(arguments.directory / f"{get_source_name(name)}.csv")
    y = X.pop("class")
    if name in CHESS_VARIANTS:
        X = X.drop(columns=CHESS_VARIANTS[name]).apply(lambda column: column.factorize(sort=True)[0] + 1)
    return X, y


def load_or_compute(arguments, cache_key, compute):
    """Returns the result cached under `cache_key`, or else that of `compute()`."""
    if not arguments.keep:
        return compute()
    path = arguments.keep / "-".join(map(str, cache_key))
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def make_ensemble(arguments, name, arcing=False, smote=False):
    """Returns the unfitted ensemble that the papers use for this data set."""
    hidden = HIDDEN_UNITS[get_source_name(name)]
    ensemble = boxwood.DimlpClassifier(hidden=hidden, arcing=arcing, smote=smote, n_jobs=arguments.threads)
    return ensemble.set_params(epochs=10) if name == "covid_symptoms" and not arguments.full else ensemble


def limit_training(ensemble, y):
    """Fewer epochs, and fewer networks for all but plain bagging, so that training takes a minute or two."""
    rows = y.nunique() * y.value_counts().max() if ensemble.smote else len(y)
    ensemble.set_params(
        epochs=int(ROWS_PER_NETWORK // rows), n_estimators=10 if ensemble.arcing or ensemble.smote else 25
    )


def iterate_large_folds(arguments, name, **variant):
    """For each fold of 5 x 5, or only the first: its number, a mask of its test rows, and the trained ensemble."""
    X, y = load_dataset(arguments, name)
    plan = boxwood.EvaluationPlan("dimlp", X, y, folds=5, repeats=5)
    for job in range(len(plan) if arguments.full else 1):
        test = np.isin(np.arange(len(X)), plan.test_rows(job))
        ensemble = make_ensemble(arguments, name, **variant).set_params(random_state=job)
        if not arguments.full:
            limit_training(ensemble, y[~test])
        cache_key = [name, job, ensemble.n_estimators, ensemble.epochs, ensemble.arcing, ensemble.smote]
        yield job, test, load_or_compute(arguments, cache_key, partial(ensemble.fit, X[~test], y[~test]))

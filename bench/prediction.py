"""Prediction time of imported ensembles versus their own libraries, and the time from a trained model to rules.

Usage: python bench/prediction.py DATA_DIRECTORY [--rows N ...] [--sets NAME ...] [--models NAME ...] [--threads N]

Each model is trained at its library's defaults (with 26 classes, for 10 rounds) and asked for probabilities or values
on rows sampled from the table. Both sides get the same object: a NumPy matrix of the type that the library works in,
with text columns one-hot; or, for "adult, frame", a pandas frame with categories. XGBoost and LightGBM are called
through their boosters, their fastest path. A time is the minimum of several calls, so it leaves out the import.
With one thread it is CPU time, which other work on the machine disturbs less.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import boxwood
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from threadpoolctl import threadpool_limits
from workloads import print_table
from xgboost import XGBClassifier, XGBRegressor

SETS = ["california_housing", "letter", "adult", "adult, frame"]
MODELS = ["RandomForest", "GradientBoosting", "HistGradientBoosting", "XGBoost", "LightGBM"]
FLOAT32_ONLY = ("RandomForest", "GradientBoosting")  # and without categories


def load_table(directory, name):
    """The features with text as categories, the target, and the number of classes (0 for regression)."""
    X = pd.read_csv(directory / f"{name.partition(',')[0]}.csv")
    target = X.pop(X.columns[-1])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    if target.name != "class":
        return X, target.to_numpy(float), 0
    return X, pd.factorize(target, sort=True)[0], target.nunique()


def train_model(name, X, y, class_count, threads):
    """Returns the fitted estimator and its library's scoring function."""
    rounds = 10 if class_count > 10 else 100
    if name == "XGBoost":
        estimator = (XGBClassifier if class_count else XGBRegressor)(n_estimators=rounds, enable_categorical=True)
        return estimator.set_params(n_jobs=threads).fit(X, y), estimator.get_booster().inplace_predict
    if name == "LightGBM":
        estimator = (LGBMClassifier if class_count else LGBMRegressor)(n_estimators=rounds, n_jobs=threads, verbose=-1)
        return estimator.fit(X, y), partial(estimator.booster_.predict, num_threads=threads)
    options = {
        "RandomForest": {"n_jobs": threads},
        "GradientBoosting": {"n_estimators": rounds},
        "HistGradientBoosting": {"max_iter": rounds},
    }[name]
    estimator = getattr(ensemble, name + ("Classifier" if class_count else "Regressor"))(random_state=0, **options)
    return estimator.fit(X, y), estimator.predict_proba if class_count else estimator.predict


def time_call(threads, function, *arguments):
    """Returns the result of `function` and its duration in seconds."""
    clock = time.process_time if threads == 1 else time.perf_counter
    start = clock()
    return function(*arguments), clock() - start


def measure_min_time(threads, function, rows):
    """Returns the result and the minimum time of the calls that fit in 0.5 s (at least one, or two if short)."""
    result, seconds = time_call(threads, function, rows)
    times = [seconds]
    while len(times) < 100 and (sum(times) < 0.5 or (len(times) == 1 and seconds < 1.5)):
        times.append(time_call(threads, function, rows)[1])
    return result, min(times)


def format_milliseconds(seconds):
    return f"{1000 * seconds:,.{2 if seconds < 0.1 else 0}f}"


def compare_prediction(set_name, model_name, arguments):
    X, y, class_count = load_table(arguments.directory, set_name)
    if not set_name.endswith("frame"):
        dtype = np.float32 if model_name in (*FLOAT32_ONLY, "XGBoost") else np.float64
        X = np.ascontiguousarray(pd.get_dummies(X).fillna(0).to_numpy(dtype))
    estimator, library_predict = train_model(model_name, X, y, class_count, arguments.threads)
    model, import_seconds = time_call(arguments.threads, boxwood.import_model, estimator)
    boxwood_predict = partial(model.predict_proba if class_count else model.predict, threads=arguments.threads)
    first_seconds = time_call(arguments.threads, boxwood_predict, X[:1000])[1]
    row = {
        "Data": set_name,
        "Model": model_name,
        "Import and first call, ms": round(1000 * (import_seconds + first_seconds)),
    }
    for row_count in arguments.rows:
        rows = X.take(np.random.default_rng(0).integers(len(X), size=row_count), axis=0)
        expected, library_seconds = measure_min_time(arguments.threads, library_predict, rows)
        actual, boxwood_seconds = measure_min_time(arguments.threads, boxwood_predict, rows)
        np.testing.assert_allclose(actual[:, 1] if actual.ndim > expected.ndim else actual, expected, 1e-5, 1e-6)
        row[f"{row_count:,} rows, ms"] = (
            f"{format_milliseconds(boxwood_seconds)} / {format_milliseconds(library_seconds)}"
        )
        row[f"Speed-up, {row_count:,}"] = f"{library_seconds / boxwood_seconds:.1f}x"
    return row


def time_extraction(name, arguments):
    X, y, _ = load_table(arguments.directory, name)
    X = X if name.endswith("frame") else pd.get_dummies(X)
    estimator = XGBClassifier(n_estimators=500, enable_categorical=True, n_jobs=arguments.threads)
    training = min(time_call(arguments.threads, estimator.fit, X, y)[1] for _ in range(2))
    runs = [
        time_call(arguments.threads, partial(boxwood.extract, threads=arguments.threads), estimator, X)
        for _ in range(2)
    ]
    seconds = min(seconds for _, seconds in runs)
    return {"Data": name, "Training, s": training, "Rules, s": seconds, "Rules": len(runs[0][0])}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 1_000_000])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--models", nargs="+", choices=[*MODELS, "rules"], default=[*MODELS, "rules"])
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    pairs = [(data, model) for data in arguments.sets for model in arguments.models if model != "rules"]
    pairs = [(data, model) for data, model in pairs if not (data.endswith("frame") and model in FLOAT32_ONLY)]
    with threadpool_limits(arguments.threads):
        if pairs:
            print_table("Prediction: boxwood / the library", [compare_prediction(*pair, arguments) for pair in pairs])
        if "rules" in arguments.models:
            rows = [time_extraction(name, arguments) for name in ("adult", "adult, frame")]
            print_table("XGBoost with 500 trees: training, and default rules", rows)


if __name__ == "__main__":
    main()

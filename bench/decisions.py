"""Rules for the flag of an XGBoost model at an alert budget: how well they match it, how stable they are, and what each
option costs in time.

    python bench/decisions.py DATA_DIRECTORY [flags] [options]

The model has 200 trees of depth 4. Metrics are against the model's flag on a held-out 30% of the rows.
"""

from itertools import combinations

import boxwood
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from workloads import average_results, print_table, run_parts, time_call
from xgboost import XGBClassifier


def load_binary_table(directory, name, is_positive):
    X = pd.read_csv(directory / f"{name}.csv")
    y = is_positive(X.pop(X.columns[-1])).to_numpy(int)
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number").columns, "category")), y


def downsample_positives(X, y, positive_fraction):
    extra = np.random.default_rng(0).permutation(np.flatnonzero(y))[
        round((y == 0).sum() * positive_fraction / (1 - positive_fraction)) :
    ]
    return X.drop(index=extra), np.delete(y, extra)


def load_tasks(directory):
    """Maps each task name to its rows, labels and flag rate."""
    adult = load_binary_table(directory, "adult", lambda income: income == ">50K")
    return {
        "adult, top 20%": (*adult, 0.2),
        "adult with 1% positives, top 1%": (*downsample_positives(*adult, 0.01), 0.01),
        "australian, top 20%": (*load_binary_table(directory, "australian", lambda result: result == "rejected"), 0.2),
        "california_housing over $400,000, top 10%": (
            *load_binary_table(directory, "california_housing", lambda value: value > 4e5),
            0.1,
        ),
        "letter A, top 4%": (*load_binary_table(directory, "letter", lambda letter: letter == "A"), 0.04),
        "eeg_eye, top 10%": (*load_binary_table(directory, "eeg_eye", lambda state: state == "closed"), 0.1),
        "mammographic, top 30%": (*load_binary_table(directory, "mammographic", lambda mass: mass == "malignant"), 0.3),
    }


def fit_model(X, y, split_seed, learning_rate=0.3):
    train, test, y_train, _ = train_test_split(X, y, test_size=0.3, stratify=y, random_state=split_seed)
    model = XGBClassifier(n_estimators=200, max_depth=4, learning_rate=learning_rate, enable_categorical=True, n_jobs=1)
    return model.fit(train, y_train), train, test


def measure_flag_rules(model, train, test, rate, **options):
    runs = [boxwood.extract(model, train, test=test, flag_rate=rate, seed=seed, **options) for seed in range(3)]
    expected = model.predict_proba(test)[:, 1] >= runs[0].to_dict()["decision"]["cuts"][0]
    flagged = [rules.predict(test) == 1 for rules in runs]
    return average_results(
        {
            "rules": len(rules),
            "conditions": rules.n_conditions,
            "precision": (expected & predicted).sum() / max(predicted.sum(), 1),
            "recall": predicted[expected].mean(),
        }
        for rules, predicted in zip(runs, flagged, strict=True)
    ) | {"overlap of two seeds": np.mean([(a & b).sum() / (a | b).sum() for a, b in combinations(flagged, 2)])}


def benchmark_flags(directory):
    tasks = load_tasks(directory)

    def measure_task(name, label="", learning_rate=0.3, **options):
        X, y, rate = tasks[name]
        splits = [
            measure_flag_rules(*fit_model(X, y, split_seed, learning_rate), rate, **options) for split_seed in range(3)
        ]
        return {"work": name + label, **average_results(splits)}

    rare_task = "adult with 1% positives, top 1%"
    variants = [
        measure_task(rare_task, ", max_rules=40", max_rules=40),
        measure_task(rare_task, ", learning rate 0.05", 0.05),
    ]
    print_table("3 splits, 3 seeds", [*map(measure_task, tasks), *variants])


def benchmark_options(directory):
    X, y, _ = load_tasks(directory)["adult, top 20%"]
    model, train, _ = fit_model(X, y, 0)
    education_levels = train.groupby("education", observed=True)["education_num"].first().sort_values().index
    cases = {
        "none": {},
        "threshold": {"threshold": 0.4},
        "flag_rate": {"flag_rate": 0.2},
        "bands": {"bands": [0.2, 0.6]},
        "sample_weight": {"sample_weight": "fnlwgt"},
        "class_weight": {"class_weight": "balanced"},
        "exclude": {"exclude": ["sex", "race", "relationship"]},
        "groups": {"groups": ["sex", "race"]},
        "monotone": {"monotone": {"capital_gain": 1, "hours_per_week": 1}},
        "ordered": {"ordered": {"education": list(education_levels)}},
        "special": {"special": {"capital_gain": 99999}},
        "linked": {"linked": [["marital_status", "relationship"]]},
        "test_latest": {"test_latest": np.arange(len(train))},
    }
    seconds = {
        name: np.median([time_call(boxwood.extract, model, train, seed=seed, **case)[1] for seed in range(5)])
        for name, case in cases.items()
    }
    table = [
        {"option": name, "seconds": median_seconds, "ratio": median_seconds / seconds["none"]}
        for name, median_seconds in seconds.items()
    ]
    print_table("Time of an extraction on adult, median of 5 seeds", table)


if __name__ == "__main__":
    run_parts(__doc__, flags=benchmark_flags, options=benchmark_options)

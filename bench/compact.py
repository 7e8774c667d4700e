"""Size and fidelity of the method `compact`, compared with a CART surrogate of the same model.

    python bench/compact.py DATA_DIRECTORY [cells] [other] [eeg_eye] [letter] [regression]

Fidelity is that of the rules alone, on held-out test folds.
"""

from dataclasses import replace

import boxwood
import numpy as np
from sklearn.ensemble import RandomForestRegressor
from surrogate import generate_synthetic_rows, measure_surrogate
from workloads import MODELS, SMALL_SETS, average_results, load_folds, print_table, run_parts
from xgboost import XGBClassifier

OTHER_TABLES = [
    "adult",
    "attrition",
    "connect4",
    "covid_symptoms",
    "mushroom",
    "taiwan_credit",
    "telco_churn",
    "eeg_eye",
]
MAX_OTHER_TRAINING_ROWS = 10_000


def measure_extraction(model, fold, **options):
    rules = boxwood.extract(model, fold.train, test=fold.test, **options)
    rule_metrics = [rule["test"] for rule in rules.to_dict()["rules"]]
    covered, agreeing = (sum(metrics.get(key, 0) for metrics in rule_metrics) for key in ("covered", "agreeing"))
    return {
        "rules": len(rules),
        "conditions": rules.n_conditions,
        "fidelity": 100 * rules.summary["fidelity"],
        "standalone agreement": 100 * agreeing / covered if covered else np.nan,
    }


def measure_surrogates(model, fold, leaf_count, **options):
    return {
        f"CART of {leaf_count} leaves, {name} rows": measure_surrogate(model, rows, fold.test, leaf_count)
        for name, rows in [("real", fold.train), ("synthetic", generate_synthetic_rows(model, fold.train, **options))]
    }


def benchmark_small_sets(directory):
    runs = {}
    for name in SMALL_SETS:
        for make_model in MODELS.values():
            for fold in load_folds(directory, name):
                model = make_model().fit(fold.train, fold.y)
                boxwood_result = average_results([measure_extraction(model, fold, seed=seed) for seed in range(3)])
                for method, result in {
                    "boxwood": boxwood_result,
                    **measure_surrogates(model, fold, 8, price=0.016),
                }.items():
                    runs.setdefault(method, {}).setdefault(name, []).append(result)
    print_table(
        "boxwood, by data set",
        [{"data": name, **average_results(fold_results)} for name, fold_results in runs["boxwood"].items()],
    )
    print_table(
        "The 32 cells, defaults, 10 folds, 3 seeds",
        [
            {"method": method, **average_results([average_results(fold_results) for fold_results in by_set.values()])}
            for method, by_set in runs.items()
        ],
    )


def benchmark_other_tables(directory):
    """Tables on which the defaults were not chosen, with a random sample of the training rows if they are many."""
    rows = []
    for name in OTHER_TABLES:
        (fold,) = load_folds(directory, name, 1)
        indices = np.random.default_rng(0).permutation(len(fold.train))[:MAX_OTHER_TRAINING_ROWS]
        fold = replace(fold, train=fold.train.iloc[indices], y=fold.y[indices])
        for kind, model in (("forest", MODELS["forest"]()), ("XGBoost", XGBClassifier())):
            rows.append({"data": name, "model": kind, **measure_extraction(model.fit(fold.train, fold.y), fold)})
    means = average_results([{key: value for key, value in row.items() if not isinstance(value, str)} for row in rows])
    print_table("Other tables, defaults, one fold", [*rows, {"data": "mean", "model": "", **means}])


def benchmark_rule_budget(directory, name, max_rules, surrogate_price):
    runs = {}
    for fold in load_folds(directory, name, 3):
        model = MODELS["forest"]().fit(fold.train, fold.y)
        boxwood_result = measure_extraction(model, fold, max_rules=max_rules, max_rule_length=None)
        for method, result in {
            "boxwood": boxwood_result,
            **measure_surrogates(model, fold, max_rules, price=surrogate_price),
        }.items():
            runs.setdefault(method, []).append(result)
    print_table(
        f"{name}, 3 folds",
        [{"method": method, **average_results(fold_results)} for method, fold_results in runs.items()],
    )


def benchmark_eeg_eye(directory):
    benchmark_rule_budget(directory, "eeg_eye", 200, 0.0001)


def benchmark_letter(directory):
    benchmark_rule_budget(directory, "letter", 450, 0.002)


def measure_within_budget(model, fold, max_conditions):
    """Measures the largest rule set within `max_conditions`, over several prices. Test rows do not select it."""
    price, results = 0.05 / max_conditions, []
    for step in (2, 1.4, 1.2, 1.1, 1.1, 1.1):
        results.append(measure_extraction(model, fold, price=price))
        price *= step if results[-1]["conditions"] > max_conditions else 1 / step
    return max(
        (result for result in results if result["conditions"] <= max_conditions),
        key=lambda result: result["conditions"],
    )


def benchmark_regression(directory):
    table = []
    for name, fold_count in [("concrete", 5), ("auto_mpg", 5), ("california_housing", 1)]:
        runs = {16: [], 64: []}
        for fold in load_folds(directory, name, fold_count):
            model = RandomForestRegressor(100, random_state=0, n_jobs=-1).fit(fold.train, fold.y)
            synthetic_rows = generate_synthetic_rows(model, fold.train, price=0.016)
            for leaf_count, fold_results in runs.items():
                real, synthetic = (
                    measure_surrogate(model, rows, fold.test, leaf_count) for rows in (fold.train, synthetic_rows)
                )
                boxwood_result = measure_within_budget(
                    model, fold, min(real["conditions"], synthetic["conditions"]) // 2
                )
                results = {"CART real": real, "CART synthetic": synthetic, "boxwood": boxwood_result}
                fold_results.append(
                    {f"{method}: conditions": result["conditions"] for method, result in results.items()}
                    | {f"{method}: R²": result["fidelity"] / 100 for method, result in results.items()}
                )
        table += [
            {"data": name, "leaves": leaf_count, **average_results(fold_results)}
            for leaf_count, fold_results in runs.items()
        ]
    print_table("Regression forests of 100 trees", table)


if __name__ == "__main__":
    run_parts(
        __doc__,
        cells=benchmark_small_sets,
        other=benchmark_other_tables,
        eeg_eye=benchmark_eeg_eye,
        letter=benchmark_letter,
        regression=benchmark_regression,
    )

"""Metrics for a model's own training rows, compared with their values on rows that are new to the model.

Usage: python bench/training_rows.py DATA_DIRECTORY [development] [held_out]
"""

import boxwood
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from workloads import print_table, run_parts
from xgboost import XGBClassifier

DEVELOPMENT_TABLES = ["adult", "taiwan_credit", "attrition", "australian", "letter", "california_housing"]
HELD_OUT_TABLES = ["telco_churn", "eeg_eye", "chess", "connect4", "cps_wages", "mammographic", "auto_mpg", "ionosphere"]
MODELS = {"forest": lambda: RandomForestClassifier(random_state=0), "XGBoost": lambda: XGBClassifier(n_jobs=1)}
MAX_TRAINING_ROWS = 4000
MAX_NEW_ROWS = 12000
FLAG_RATE = 0.05


def load_binary_table(directory, name):
    """Shuffled and one-hot. The positive class is any but the most frequent, or the top quarter of a numeric target."""
    frame = pd.read_csv(directory / f"{name}.csv").sample(frac=1, random_state=0)
    target = frame.pop(frame.columns[-1])
    if name == "letter":
        is_positive = target.isin(list("AEIOU"))
    else:
        is_positive = target != target.mode()[0] if target.name == "class" else target > target.quantile(0.75)
    return pd.get_dummies(frame, dtype=float).astype(float), is_positive.to_numpy(int)


def measure_case(X, y, estimator):
    count = min(MAX_TRAINING_ROWS, len(X) // 2)
    training, new = X[:count], X[count : count + MAX_NEW_ROWS]
    model = boxwood.import_model(estimator.fit(training, y[:count]), training)
    rules = boxwood.extract(model, training, y[:count])
    summary = rules.summary
    fidelity = np.mean(rules.predict(new) == model.predict(new))
    try:
        flags = boxwood.extract(model, training, flag_rate=FLAG_RATE, max_rules=1)
        flag_rate = np.mean(model.predict_proba(new)[:, 1] >= flags.to_dict()["decision"]["cuts"][0])
    except boxwood.OptionError:  # more than the budget of rows share the highest score
        flag_rate = np.nan
    on_new_rows = boxwood.extract(model, new[:count], y[count : 2 * count], max_rules=1).summary
    return {
        "new rows": len(new),
        "measured on": summary["measured_on"],
        "fidelity on new rows": 100 * fidelity,
        "error": 100 * (summary["fidelity"] - fidelity),
        "error of real rows": 100 * (summary.get("memorized_rows", summary)["fidelity"] - fidelity),
        "flagged": 100 * flag_rate,
        "new rows taken for training rows": on_new_rows["measured_on"] == "synthetic",
    }


def measure_tables(title, directory, names):
    rows = [
        {"table": name, "model": kind} | measure_case(*load_binary_table(directory, name), make_model())
        for name in names
        for kind, make_model in MODELS.items()
    ]
    print_table(title, rows)
    results = pd.DataFrame(rows)
    print("\nMean absolute", results[["error", "error of real rows"]].abs().mean().round(2).to_dict())
    print(f"Flag rates from 3.5% to 6.5%: {results.flagged.between(3.5, 6.5).sum()} of {results.flagged.count()}")


def benchmark_development(directory):
    measure_tables("Tables on which the method was developed", directory, DEVELOPMENT_TABLES)


def benchmark_held_out(directory):
    measure_tables("Other tables", directory, HELD_OUT_TABLES)


if __name__ == "__main__":
    run_parts(__doc__, development=benchmark_development, held_out=benchmark_held_out)

"""Skope-Rules in the experiments of Bologna (2021), and that paper's Welch tests of its best rule sets against them.

Usage: python bench/reproduce_skope.py DATA_DIRECTORY PUBLISHED.csv [--sets NAME ...] [--no-tests]

PUBLISHED.csv is as for reproduce.py. All runs are of 10 x 10 folds. Cells are boxwood / published.
"""

import argparse
import logging
from pathlib import Path

import boxwood
import pandas as pd
from dimlp_sets import HIDDEN_UNITS, load_dataset
from scipy.stats import ttest_ind
from workloads import SMALL_SETS, print_header, print_row

SIZES = (25, 50, 100, 150)
# The model of the most accurate rules, and the p-values of accuracy and size, in Tables 10 and 11. On heart and
# ionosphere the paper has 50 networks, and nearly the same results with 25.
BEST = {
    "australian": (boxwood.BoostingClassifier(100, max_depth=1), 2.8e-5, 7.1e-13),
    "breast_cancer": (boxwood.ForestClassifier(150), 2.2e-16, 1.4e-7),
    "divorce": (boxwood.BoostingClassifier(50, max_depth=3), 5.5e-2, 1.4e-10),
    "heart": (boxwood.DimlpClassifier(25, hidden=HIDDEN_UNITS["heart"]), 2.9e-10, 5.6e-7),
    "ionosphere": (boxwood.DimlpClassifier(25, hidden=HIDDEN_UNITS["ionosphere"]), 8.4e-8, 1.9e-9),
    "mammographic": (boxwood.DimlpClassifier(25, hidden=HIDDEN_UNITS["mammographic"]), 1.6e-6, 8.6e-5),
    "student_math": (boxwood.BoostingClassifier(25, max_depth=1), 7.6e-6, 4.4e-12),
    "voting": (boxwood.BoostingClassifier(50, max_depth=3), 6.0e-6, 2.5e-9),
}


def evaluate_by_repeat(learner, X, y, **options):
    folds = boxwood.evaluate(learner, X, y, repeats=10, **options).to_frame().drop(columns="setup")
    return folds.astype(float).groupby("repeat").mean()


def format_welch_cells(measured, skope, published, scale=1):
    p = ttest_ind(measured, skope, equal_var=False).pvalue
    return f"{scale * measured.mean():.1f} against {scale * skope.mean():.1f}", f"{p:.0e} / {published:.0e}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("published", type=Path)
    parser.add_argument("--sets", nargs="+", default=SMALL_SETS, choices=SMALL_SETS)
    parser.add_argument("--no-tests", action="store_true")
    arguments = parser.parse_args()
    logging.getLogger("boxwood").setLevel(logging.ERROR)
    published = pd.read_csv(arguments.published).query("model == 'skope'").set_index(["dataset", "members"])

    print_header("Data", *(f"T = {size}: {measure}" for size in SIZES for measure in ("accuracy", "rules")))
    best_skope_runs = {}
    for name in arguments.sets:
        X, y = load_dataset(arguments, name)
        one_hot = pd.get_dummies(X, dtype=float)  # as scikit-learn's trees need it
        runs = [evaluate_by_repeat(boxwood.SkopeRulesClassifier(size), one_hot, y) for size in SIZES]
        best_skope_runs[name] = max(runs, key=lambda run: run["rule_accuracy"].mean())
        cells = []
        for size, run in zip(SIZES, runs, strict=True):
            measured, published_row = run.mean(), published.loc[name, size]
            cells += [f"{100 * measured['rule_accuracy']:.1f} / {published_row['rule_accuracy']:.1f}"]
            cells += [f"{measured['rules']:.0f} / {published_row['rules']:.0f}"]
        print_row(name, *cells)
    if arguments.no_tests:
        return

    print()
    print_header("Data", "Accuracy, model-assisted", "p", "Rules", "p", "Accuracy, standalone")
    for name, skope in best_skope_runs.items():
        learner, accuracy_p, size_p = BEST[name]
        best = evaluate_by_repeat(learner, *load_dataset(arguments, name), method="dimlp")
        accuracy = format_welch_cells(best["assisted_rule_accuracy"], skope["rule_accuracy"], accuracy_p, 100)
        size = format_welch_cells(best["rules"], skope["rules"], size_p)
        print_row(name, *accuracy, *size, f"{100 * best['rule_accuracy'].mean():.1f}")


if __name__ == "__main__":
    main()

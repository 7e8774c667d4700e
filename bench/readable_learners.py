"""CART, Ctree and the rule learners versus their peers and papers. The part `speed` needs R, rpart and partykit."""

import subprocess
import tempfile
import time
from pathlib import Path

import boxwood
import numpy as np
import pandas as pd
from peers import BENCH_DIRECTORY, run_peer
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from workloads import SMALL_SETS, print_header, print_row, run_parts


def load_table(directory, name):
    X = pd.read_csv(directory / f"{name}.csv", keep_default_na=False, na_values=[""])
    return X, X.pop("class")


def encode_for_peers(X, y):
    """Text columns one-hot, and the smaller class as 1."""
    return pd.get_dummies(X).to_numpy(float), (y == y.value_counts().index[-1]).to_numpy(int)


def measure_min_fit_time(estimator, X, y):
    times = []
    while len(times) < 100 and sum(times) < 0.5:
        start = time.process_time()
        estimator.fit(X, y)
        times.append(time.process_time() - start)
    return min(times)


def fit_in_r(X, y):
    with tempfile.TemporaryDirectory() as directory:
        X.assign(**{"class": y}).to_csv(path := Path(directory, "rows.csv"), index=False)
        output = subprocess.check_output(["Rscript", BENCH_DIRECTORY / "peer_runs" / "trees.R", path], text=True)
    return np.array(output.split(), float).reshape(2, 2)


def benchmark_speed(directory):
    """CPU time of a fit on one thread. R has its factors ready, and the other peers a one-hot array."""
    print_header("Learner", "Data", "Given as", "Peer", "boxwood ms", "Peer ms", "Speed-up", "Leaves or conditions")
    for name in ("heart", "adult"):
        X, y = load_table(directory, name)
        X = X.drop(columns="native_country", errors="ignore").dropna()  # partykit cannot split 41 levels
        X, y = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")), y[X.index].astype("category")
        matrix, flags = encode_for_peers(X, y)
        rpart_result, partykit_result = fit_in_r(X, y)
        sklearn_tree = DecisionTreeClassifier(min_samples_leaf=7, min_samples_split=20, max_depth=30, ccp_alpha=0.005)
        sklearn_result = measure_min_fit_time(sklearn_tree, matrix, flags), sklearn_tree.get_n_leaves()
        folds = [(matrix, flags, matrix[:1])] * (3 if len(X) < 2000 else 1)
        _, size, seconds = min(run_rule_peer("skope", folds), key=lambda result: result[2])
        for estimator, rows, peer, (peer_seconds, peer_size) in [
            (boxwood.CartClassifier(), (X, y), "rpart", rpart_result),
            (boxwood.CartClassifier(), (X, y), "scikit-learn", sklearn_result),
            (boxwood.CartClassifier(), (matrix, flags), "scikit-learn", sklearn_result),
            (boxwood.CtreeClassifier(), (X, y), "partykit", partykit_result),
            (boxwood.SkopeRulesClassifier(), (X, y), "imodels", (seconds, size)),
            (boxwood.SkopeRulesClassifier(), (matrix, flags), "imodels", (seconds, size)),
        ]:
            boxwood_seconds = measure_min_fit_time(estimator.set_params(n_jobs=1), *rows)
            is_tree = hasattr(estimator, "model_")
            boxwood_size = (
                len(boxwood.extract(estimator, rows[0], method="paths")) if is_tree else estimator.rules_.n_conditions
            )
            times = 1000 * boxwood_seconds, 1000 * peer_seconds, f"{peer_seconds / boxwood_seconds:.1f}x"
            input_type = "frame" if rows[0] is X else "array"
            print_row(type(estimator).__name__, name, input_type, peer, *times, f"{boxwood_size} / {peer_size:.0f}")


def run_rule_peer(name, folds, **options):
    return run_peer("imodels", "rule_peers", {"name": name, "folds": folds, "options": options})


def format_accuracy_and_size(folds):
    return f"{100 * folds['rule_accuracy'].mean():.1f} / {folds['conditions'].mean():.1f}"


def benchmark_rule_set(directory):
    """Accuracy / conditions at the defaults by 10 x 10 folds, and on the first ten of those, which the peers use."""
    print_header("Data", "`RuleSetClassifier`", "First repeat", "CART", "Ctree")
    results = []
    for name in SMALL_SETS:
        X, y = load_table(directory, name)
        rule_set_folds = boxwood.evaluate("ruleset", X, y, repeats=10).to_frame()
        trees = [boxwood.evaluate(tree, X, y, repeats=10, method="paths").to_frame() for tree in ("cart", "ctree")]
        results.append([rule_set_folds, rule_set_folds[rule_set_folds["repeat"] == 1], *trees])
        print_row(name, *map(format_accuracy_and_size, results[-1]))
    print_row("**Mean**", *(format_accuracy_and_size(pd.concat(column)) for column in zip(*results, strict=True)))


def benchmark_rule_peers(directory):
    """Accuracy / conditions of each peer, on the first ten folds of `benchmark_rule_set`."""
    folds, fold_labels = [], []
    for name in SMALL_SETS:
        X, y = load_table(directory, name)
        plan, (matrix, flags) = boxwood.EvaluationPlan("cart", X, y), encode_for_peers(X, y)
        for test in (np.isin(X.index, plan.test_rows(job)) for job in range(len(plan))):
            folds.append((matrix[~test], flags[~test], matrix[test]))
            fold_labels.append((name, flags[test]))
    print_header("Peer", "Mean", *SMALL_SETS)
    for peer, options in [("figs", {}), ("ripper", {}), ("skope", {}), ("rulefit", {"cv": False})]:
        results = zip(fold_labels, run_rule_peer(peer, folds, **options), strict=True)
        scores = pd.DataFrame(
            {"data": name, "rule_accuracy": (test_labels == predictions).mean(), "conditions": conditions}
            for (name, test_labels), (predictions, conditions, _) in results
        )
        print_row(
            peer,
            format_accuracy_and_size(scores),
            *(format_accuracy_and_size(part) for _, part in scores.groupby("data")),
        )


BRUTE_VARIANTS = {
    "BruteDL": {},
    "BruteDL+": {"plus": True},
    "BruteDL+ without the fix": {"plus": True, "recompute_default": True},
}
# Random splits per training fraction, and the depth of the search.
BRUTE_SETS = {"soybean_small": (10, 5), "lenses": (20, 5), "mushroom": (1, 3)}
BRUTE_SETS |= {f"monks{n}_test": (3, 5) for n in "123"}
TRAIN_FRACTIONS = (0.1, 0.3, 0.5, 0.6, 0.7, 0.9)


def score_brutedl(X, y, test, test_labels, depth=5):
    """Accuracy, rules and whether the search was partial, for each variant."""
    fitted = [boxwood.BruteDLClassifier(max_depth=depth, **options).fit(X, y) for options in BRUTE_VARIANTS.values()]
    return [
        (estimator.score(test, test_labels), len(estimator.rules_), bool(estimator.rules_.summary["shortfalls"]))
        for estimator in fitted
    ]


def benchmark_brutedl(directory):
    """The experiment of Lin (1996). Cells: test accuracy of BruteDL / BruteDL+ / BruteDL+ without its fix."""

    def format_cell(runs):
        accuracy, _, partial = np.mean(runs, axis=0).T
        return " / ".join(f"{100 * fraction:.1f}" for fraction in accuracy) + " \\*" * bool(partial.any())

    print_header("Data", "Splits", *(f"{fraction:.0%}" for fraction in TRAIN_FRACTIONS))
    for name, (splits, depth) in BRUTE_SETS.items():
        X, y = load_table(directory, name)
        cells = []
        for fraction in TRAIN_FRACTIONS:
            parts = (train_test_split(X, y, train_size=fraction, random_state=seed) for seed in range(splits))
            cells.append(format_cell([score_brutedl(*part[::2], *part[1::2], depth) for part in parts]))
        print_row(name.removesuffix("_test"), splits, *cells)
    print("\n\\* A search was partial.\n")
    print_header("Published split", *(f"{variant}: accuracy / rules" for variant in BRUTE_VARIANTS))
    for number in "123":
        results = score_brutedl(
            *load_table(directory, f"monks{number}_train"), *load_table(directory, f"monks{number}_test")
        )
        print_row(f"monks{number}", *(f"{100 * accuracy:.1f} / {rules}" for accuracy, rules, _ in results))


if __name__ == "__main__":
    run_parts(
        __doc__,
        speed=benchmark_speed,
        rule_set=benchmark_rule_set,
        rule_peers=benchmark_rule_peers,
        brutedl=benchmark_brutedl,
    )

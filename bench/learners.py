"""Accuracy and training time of boxwood's learners versus scikit-learn's, at the defaults of both.

Usage: python bench/learners.py DATA_DIRECTORY [--quick] [--threads N] [--large]

Every CSV file in the directory whose last column is `class` or `target` is cross-validated on the same folds for both.
boxwood takes the frame as it is, and its time includes the conversion. scikit-learn gets text columns one-hot and
missing numbers as medians, prepared outside its time; its tree and its gradient boosting cannot use threads.
--large times generated tables of up to 1,000,000 rows instead, each fit in its own process to show its peak memory.
"""

import argparse
import multiprocessing
import resource
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import boxwood
import numpy as np
import pandas as pd
from sklearn import ensemble, tree
from sklearn.model_selection import KFold, StratifiedKFold
from threadpoolctl import threadpool_limits
from workloads import print_header, print_row

PEERS = {
    "Tree": (tree, "DecisionTree"),
    "Forest": (ensemble, "RandomForest"),
    "Boosting": (ensemble, "GradientBoosting"),
}
# A table of more rows than this is scored on one fold.
MAX_SMALL_ROWS = 2000


def make_pair(learner, kind, threads, **options):
    module, name = PEERS[learner]
    peer = getattr(module, name + kind)(random_state=0, **options)
    if learner == "Forest":
        peer.set_params(n_jobs=threads)
    return getattr(boxwood, learner + kind)(n_jobs=threads, **options), peer


def time_fit(estimator, X, y):
    """Returns the fit time in seconds; for a very short fit, the minimum of five runs."""
    times = []
    while len(times) < 5 and sum(times) < 0.03:
        start = time.perf_counter()
        estimator.fit(X, y)
        times.append(time.perf_counter() - start)
    return min(times)


def cross_validate(frame, learner, arguments):
    """Means over the folds: the score and the seconds of boxwood, then of the peer."""
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
    kind = "Classifier" if frame.columns[-1] == "class" else "Regressor"
    encoded = pd.get_dummies(X).astype(np.float32)
    folds = list((StratifiedKFold if kind == "Classifier" else KFold)(4, shuffle=True, random_state=0).split(X, y))
    results = []
    for train, test in folds if len(X) <= MAX_SMALL_ROWS else folds[:1]:
        imputed = encoded.fillna(encoded.iloc[train].median()).to_numpy()
        boxwood_estimator, peer = make_pair(learner, kind, arguments.threads)
        boxwood_time = time_fit(boxwood_estimator, X.iloc[train], y[train])
        peer_time = time_fit(peer, imputed[train], y[train])
        results.append(
            [
                boxwood_estimator.score(X.iloc[test], y[test]),
                boxwood_time,
                peer.score(imputed[test], y[test]),
                peer_time,
            ]
        )
    return np.mean(results, axis=0)


def compare_on_files(arguments):
    print("Cells: boxwood's accuracy or R² in percent / scikit-learn's, and how many times faster boxwood trains.\n")
    print_header("Data", "Rows", *PEERS)
    results = defaultdict(list)
    for path in sorted(arguments.directory.glob("*.csv")):
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        if frame.columns[-1] not in ("class", "target"):
            continue
        if arguments.quick and len(frame) > MAX_SMALL_ROWS:
            frame = frame.sample(MAX_SMALL_ROWS + 1, random_state=0)
        for learner in PEERS:
            results[learner].append(cross_validate(frame, learner, arguments))
        latest = [rows[-1] for rows in results.values()]
        print_row(
            path.stem, f"{len(frame):,}", *(format_cell(a, b, b_time / a_time) for a, a_time, b, b_time in latest)
        )
    means, slowest = [], []
    for rows in results.values():
        boxwood_scores, boxwood_time, peer, peer_time = np.transpose(rows)
        means.append(format_cell(boxwood_scores.mean(), peer.mean(), np.exp(np.log(peer_time / boxwood_time).mean())))
        slowest.append(f"{min(peer_time / boxwood_time):.1f}x")
    print_row("**Mean** (geometric for speed)", "", *means)
    print_row("**Least speed-up**", "", *slowest)


def format_cell(boxwood_score, peer_score, speed_up):
    return f"{100 * boxwood_score:.1f} / {100 * peer_score:.1f}, {speed_up:.1f}x"


def fit_generated(estimator, rows, threads):
    """Seconds, accuracy on fresh rows, and the megabytes that fitting adds to the peak."""
    generator = np.random.default_rng(0)
    X = generator.standard_normal((rows + 20_000, 50), np.float32)
    y = (
        X[:, 0] * X[:, 1] + X[:, 2] - np.abs(X[:, 3]) + X[:, 4:10].sum(axis=1) / 3 + generator.normal(0.8, 0.5, len(X))
        > 0
    )
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with threadpool_limits(threads):
        seconds = time_fit(estimator, X[:rows], y[:rows])
    added = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    return seconds, estimator.score(X[rows:], y[rows:]), added


def compare_on_generated(arguments):
    rows, threads = (100_000 if arguments.quick else 1_000_000), arguments.threads
    histogram_peer = ensemble.HistGradientBoostingClassifier(max_depth=3, early_stopping=False, random_state=0)
    # Fewer rows or trees keep scikit-learn's exact learners to about half a minute each.
    workloads = [
        ("Tree", rows // 5, *make_pair("Tree", "Classifier", threads)),
        ("Forest of 100", rows // 20, *make_pair("Forest", "Classifier", threads)),
        ("Forest of 4", rows, *make_pair("Forest", "Classifier", threads, n_estimators=4)),
        ("Boosting", rows // 50, *make_pair("Boosting", "Classifier", threads)),
        ("Boosting", rows, boxwood.BoostingClassifier(n_jobs=threads), histogram_peer),
    ]
    print("Two classes and 50 features. Cells: boxwood / the peer.\n")
    print_header("Learner", "Rows", "Peer", "Seconds", "Speed-up", "Accuracy", "Added MB")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, count, *pair in workloads:
            boxwood_result, peer_result = (
                pool.submit(fit_generated, estimator, count, threads).result() for estimator in pair
            )
            times = f"{boxwood_result[0]:.2f} / {peer_result[0]:.2f}", f"{peer_result[0] / boxwood_result[0]:.1f}x"
            others = (
                f"{100 * boxwood_result[1]:.1f} / {100 * peer_result[1]:.1f}",
                f"{boxwood_result[2]:,.0f} / {peer_result[2]:,.0f}",
            )
            print_row(name, f"{count:,}", type(pair[1]).__name__, *times, *others)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--quick", action="store_true", help="use fewer rows")
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    (compare_on_generated if arguments.large else compare_on_files)(arguments)


if __name__ == "__main__":
    main()

"""The time of `boxwood.extract` and of `rules.predict`, compared with peers on the same model and threads.

python bench/compact_speed.py DATA_DIRECTORY [small] [eeg] [scale] [many_rules] [threads] [predict]
"""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import geometric_mean

import boxwood
import numpy as np
import pandas as pd
from peers import run_peer
from workloads import MODELS, average_results, load_folds, print_table, run_parts, time_call


def measure_boxwood(model, train, test, repeats=3, **options):
    """Times the complete call, including the import of the model."""
    runs = [time_call(boxwood.extract, model, train, test_share=0, **options) for _ in range(repeats)]
    rules = runs[0][0]
    fidelity = 100 * np.mean(rules.predict(test) == model.predict(test))
    return {"seconds": min(seconds for _, seconds in runs), "conditions": rules.n_conditions, "fidelity": fidelity}


def measure_peer(package, script, model, train, y, test, threads):
    result = run_peer(package, script, {"model": model, "train": train, "y": y, "test": test, "threads": threads})
    fidelity = 100 * np.mean(result["predictions"] == model.predict(test))
    return {"seconds": result["seconds"], "conditions": result["conditions"], "fidelity": fidelity}


def fit_forest(fold, row_count=None):
    """Uses arrays, which all peers accept. The minority class is class 1, the one that TE2Rules describes."""
    selected = np.random.RandomState(0).permutation(len(fold.y))[:row_count] if row_count else slice(None)
    train, y = fold.train.to_numpy()[selected], (fold.y != np.bincount(fold.y).argmax()).astype(int)[selected]
    return MODELS["forest"]().fit(train, y), train, y, fold.test.to_numpy()


def print_comparison(title, pairs):
    """`pairs` maps each workload name to the peer's metrics and boxwood's."""
    table = [
        {"work": name, "speed-up": peer_result["seconds"] / boxwood_result["seconds"]}
        | {
            f"{tool}: {key}": value
            for tool, result in [("peer", peer_result), ("boxwood", boxwood_result)]
            for key, value in result.items()
        }
        for name, (peer_result, boxwood_result) in pairs.items()
    ]
    print_table(f"{title}: {geometric_mean(row['speed-up'] for row in table):.1f}x faster (geometric mean)", table)


def benchmark_small_sets(directory):
    comparisons = {"FidexGlo, 1 thread": {}, "FidexGlo, 2 threads": {}, "TE2Rules, at its fidelity, 1 thread": {}}
    for name in ["heart", "breast_cancer", "ionosphere", "australian"]:
        folds = [fit_forest(fold) for fold in load_folds(directory, name, 3)]
        for threads, pairs in zip([1, 2], comparisons.values(), strict=False):
            peer_result = average_results([measure_peer("dimlpfidex", "fidexglo", *fold, threads) for fold in folds])
            pairs[name] = (
                peer_result,
                average_results(
                    [measure_boxwood(model, train, test, threads=threads) for model, train, _, test in folds]
                ),
            )
        peer_result = average_results([measure_peer("te2rules", "te2", *fold, 1) for fold in folds])
        options = {"threads": 1, "fidelity": peer_result["fidelity"] / 100}
        boxwood_result = average_results(
            [measure_boxwood(model, train, test, **options) for model, train, _, test in folds]
        )
        comparisons["TE2Rules, at its fidelity, 1 thread"][name] = peer_result, boxwood_result
    for title, pairs in comparisons.items():
        print_comparison(title, pairs)


def benchmark_eeg(directory):
    model, train, y, test = fit_forest(load_folds(directory, "eeg_eye", 1)[0], 2000)
    peer_result = measure_peer("dimlpfidex", "fidexglo", model, train, y, test, 2)
    print_comparison(
        "FidexGlo, 2 threads", {"eeg_eye, 2,000 rows": (peer_result, measure_boxwood(model, train, test, threads=2))}
    )


def measure_on_generated_rows(row_count):
    def generate_table(count, seed):
        X = np.random.default_rng(seed).standard_normal((count, 50))
        return X, (X[:, 0] * X[:, 1] + X[:, 2] > 0.5) | (X[:, 3:8].sum(axis=1) > 3)

    model = MODELS["forest"]().set_params(n_jobs=-1).fit(*generate_table(5000, 0))
    result = measure_boxwood(model, generate_table(row_count, 1)[0], generate_table(100_000, 2)[0], repeats=2)
    return {
        "rows": row_count,
        **result,
        "peak MB, with the table": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
    }


def benchmark_scale(_):
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print_table("Generated rows of 50 features", list(pool.map(measure_on_generated_rows, [100_000, 1_000_000])))


def benchmark_many_rules(directory):
    X = pd.read_csv(directory / "connect4.csv").sample(frac=1, random_state=0).astype("category")
    y, train_row_count = X.pop("class").astype(str), 54_000
    model = boxwood.DimlpClassifier(hidden=40, n_estimators=2, epochs=20, random_state=0).fit(
        X[:train_row_count], y[:train_row_count]
    )
    table = []
    for max_rules in (300, 1200):
        options = {"max_rules": max_rules, "max_rule_length": None, "threads": 1}
        rules, seconds = time_call(boxwood.extract, model, X[:train_row_count], test=X[train_row_count:], **options)
        metrics = {key: rules.summary[key] for key in ("rules", "conditions", "fidelity")}
        table.append({"max_rules": max_rules, **metrics, "seconds": seconds})
    print_table("connect4, two DIMLP networks, one thread", table)


def benchmark_threads(directory):
    (fold,) = load_folds(directory, "letter", 1)
    model = MODELS["forest"]().fit(fold.train, fold.y)
    one_thread, two_threads = (
        measure_boxwood(model, fold.train, fold.test, repeats=2, threads=count) for count in (1, 2)
    )
    print_comparison("Two threads against one", {"letter": (one_thread, two_threads)})


def benchmark_predict(directory):
    table = []
    for name, row_count in [("heart", 1000), ("adult", 1000), ("adult", 500_000), ("letter", 500_000)]:
        (fold,) = load_folds(directory, name, 1)
        model = MODELS["forest"]().set_params(n_jobs=2).fit(fold.train, fold.y)
        rules, X = boxwood.extract(model, fold.train), fold.train.sample(row_count, replace=True, random_state=0)
        forest_seconds = np.inf
        for jobs in (1, 2):
            model.set_params(n_jobs=jobs)
            forest_seconds = min(
                forest_seconds, *(time_call(model.predict, X)[1] for _ in range(1 if row_count > 1000 else 10))
            )
        rules_seconds = min(time_call(rules.predict, X, threads=2)[1] for _ in range(10))
        table.append(
            {
                "data": name,
                "rows": row_count,
                "rules": len(rules),
                "forest s": forest_seconds,
                "faster by": forest_seconds / rules_seconds,
            }
        )
    print_table("rules.predict against the forest's predict, on its better number of threads", table)


if __name__ == "__main__":
    run_parts(
        __doc__,
        small=benchmark_small_sets,
        eeg=benchmark_eeg,
        scale=benchmark_scale,
        many_rules=benchmark_many_rules,
        threads=benchmark_threads,
        predict=benchmark_predict,
    )

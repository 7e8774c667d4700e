"""DIMLP training and the method `dimlp` versus dimlpfidex, in CPU seconds on one core.

Usage: python bench/dimlp_speed.py DATA_DIRECTORY [--parts epoch defaults spikes scaling] [--sets NAME ...] [--full]

Both tools get the same standardised one-hot columns and the papers' hidden units.
  epoch     Training time per row, epoch and network. The peer's fixed costs are left out, by subtracting a run of 10
            epochs; boxwood's are not.
  defaults  25 networks at each tool's defaults, on three folds of ten. Both then describe the peer's networks.
  spikes    The peer's accuracy on eeg_eye as in `epoch`, but with each column clipped to its middle 99.8%.
  scaling   Extraction from all rows of connect4 and from a tenth of them, each in a process of its own. That
            inherits the benchmark's peak memory, so the value is an upper bound.
"""

import json
import multiprocessing
import re
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import boxwood
import numpy as np
from dimlp_sets import HIDDEN_UNITS, iterate_large_folds, load_dataset, load_or_compute, make_parser
from peers import run_peer
from sklearn.preprocessing import StandardScaler
from workloads import load_folds, print_header, print_row


def measure_cpu_time(function, *arguments, **keywords):
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def iterate_jobs(arguments, name, count, clip=0):
    """Yields each fold as a peer job, with its test labels. The peer reads single precision."""
    labels = load_dataset(arguments, name)[1].factorize(sort=True)[0]
    for fold in load_folds(arguments.directory, name, count):
        bounds = np.quantile(fold.train, [clip, 1 - clip], axis=0) if clip else (-np.inf, np.inf)
        parts = [np.clip(rows.to_numpy(), *bounds) for rows in (fold.train, fold.test)]
        scaler = StandardScaler().fit(parts[0])
        train, test = (scaler.transform(rows).astype(np.float32) for rows in parts)
        yield {"train": train, "test": test, "y": fold.y, "hidden": HIDDEN_UNITS[name]}, labels[fold.test.index]


def train_peer(job, **settings):
    return run_peer("dimlpfidex", "dimlp_bt", job | settings)


def compare_epochs(arguments):
    print_header("Data", "Networks x epochs", "µs per row and epoch", "Speed-up", "Accuracy")
    for name, network_count, epochs in [("heart", 25, 1500), ("eeg_eye", 3, 100), ("letter", 2, 100)]:
        [(job, test_labels)] = iterate_jobs(arguments, name, 1)
        short_run, peer = (train_peer(job, networks=network_count, epochs=count) for count in (10, epochs))
        estimator = boxwood.DimlpClassifier(
            network_count, hidden=HIDDEN_UNITS[name], epochs=epochs, patience=epochs, n_jobs=1
        )
        unit = 1e6 / network_count / len(job["y"])
        boxwood_time = measure_cpu_time(estimator.fit, job["train"], job["y"])[1] * unit / epochs
        peer_time = (peer["training_seconds"] - short_run["training_seconds"]) * unit / (epochs - 10)
        times = f"{boxwood_time:.3f} / {peer_time:.3f}", f"{peer_time / boxwood_time:.1f}x"
        peer_accuracy = np.mean(peer["predictions"] == test_labels)
        accuracies = format_pair(100 * estimator.score(job["test"], test_labels), 100 * peer_accuracy)
        print_row(name, f"{network_count} x {epochs:,}", *times, accuracies)


def measure_clipped_accuracy(arguments):
    [(job, test_labels)] = iterate_jobs(arguments, "eeg_eye", 1, clip=0.001)
    predictions = train_peer(job, networks=3, epochs=100)["predictions"]
    print(f"dimlpfidex on eeg_eye without spikes: {100 * np.mean(predictions == test_labels):.1f}")


def replace_networks(model, networks):
    """Returns a model with the schema of `model` and the given `networks`, which read every column unscaled."""
    with tempfile.TemporaryDirectory() as directory:
        model.save(path := Path(directory, "model.json"))
        columns = range(len(networks[0]["diagonal"][0]))
        inputs = [{"feature": index, "reads": "value", "mean": 0, "deviation": 1} for index in columns]
        path.write_text(json.dumps(json.loads(path.read_text()) | {"inputs": inputs, "networks": networks}))
        return boxwood.load(path)


def apply_peer_rules(text, job, otherwise):
    """Returns the peer's condition count and test predictions. `text` lists the rules by descending coverage."""
    predictions, conditions = np.full(len(job["test"]), otherwise), 0
    for tests, label in reversed(re.findall(r"^Rule \d+: (.*) Class = (\d+)", text, re.MULTILINE)):
        bounds = re.findall(r"\(x(\d+) ([<>]) (\S+)\)", tests)
        matches = [(job["test"][:, int(index) - 1] >= float(value)) == (side == ">") for index, side, value in bounds]
        predictions[np.all(matches, axis=0)] = int(label) - 1
        conditions += len(bounds)
    return conditions, predictions


def compare_on_fold(job, test_labels, peer):
    """Returns a (boxwood, peer) pair for each metric."""
    estimator, training = measure_cpu_time(
        boxwood.DimlpClassifier(hidden=job["hidden"], n_jobs=1).fit, job["train"], job["y"]
    )
    model = replace_networks(estimator.model_, peer["networks"])
    rules, extraction = measure_cpu_time(
        boxwood.extract, model, job["train"], method="dimlp", test=job["test"], threads=1
    )
    conditions, predictions = apply_peer_rules(peer["text"], job, rules.to_dict()["otherwise"])
    return [
        (training, peer["training_seconds"]),
        (100 * estimator.score(job["test"], test_labels), 100 * np.mean(peer["predictions"] == test_labels)),
        (extraction, peer["extraction_seconds"]),
        (rules.n_conditions, conditions),
        (100 * rules.summary["fidelity"], 100 * np.mean(predictions == peer["predictions"])),
    ]


def compare_defaults(arguments):
    print_header(
        "Data", "Training s", "Speed-up", "Accuracy", "Extraction s", "Speed-up", "Conditions", "Standalone fidelity"
    )
    for name in arguments.sets:
        folds = []
        for fold_index, (job, test_labels) in enumerate(iterate_jobs(arguments, name, 10 if arguments.full else 3)):
            run = partial(train_peer, job, networks=25, epochs=1500, extract=True)
            folds.append(
                compare_on_fold(job, test_labels, load_or_compute(arguments, ["dimlpfidex", name, fold_index], run))
            )
        training, accuracy, extraction, conditions, fidelity = np.mean(folds, axis=0)
        print_row(
            name,
            *format_seconds(*training),
            format_pair(*accuracy),
            *format_seconds(*extraction),
            format_pair(*conditions),
            format_pair(*fidelity),
        )


def format_seconds(boxwood_seconds, peer_seconds):
    return f"{boxwood_seconds:.3f} / {peer_seconds:.2f}", f"{peer_seconds / boxwood_seconds:.0f}x"


def format_pair(boxwood_value, peer_value):
    return f"{boxwood_value:.1f} / {peer_value:.1f}"


def measure_extraction(model, X):
    rules, cpu_seconds = measure_cpu_time(boxwood.extract, model, X, method="dimlp", test_share=0, threads=1)
    return len(rules), cpu_seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure_scaling(arguments):
    X, _ = load_dataset(arguments, "connect4")
    _, _, ensemble = next(iterate_large_folds(arguments, "connect4"))
    print_header("Rows", "Rules", "Seconds", "Peak MB, at most")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for rows in (X.sample(frac=0.1, random_state=0), X):
            rules, cpu_seconds, peak = pool.submit(measure_extraction, ensemble.model_, rows).result()
            print_row(f"{len(rows):,}", f"{rules:,}", f"{cpu_seconds:.2f}", f"{peak:.0f}")


def main():
    parts = {
        "epoch": compare_epochs,
        "defaults": compare_defaults,
        "spikes": measure_clipped_accuracy,
        "scaling": measure_scaling,
    }
    parser = make_parser(__doc__, ["heart", "ionosphere", "australian"])
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=list(parts))
    arguments = parser.parse_args()
    print("Cells: boxwood / dimlpfidex.\n")
    for part in arguments.parts:
        parts[part](arguments)
        print()


if __name__ == "__main__":
    main()

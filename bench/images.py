"""Rules for image classifiers, compared with the results of Bologna (2023).

Usage: python bench/images.py IMAGES [--networks paper resnet] [--seeds N ...] [--keep DIRECTORY] [--threads N]

IMAGES has the directories train and test, each with one subdirectory per class. The ResNet needs timm. With --keep, the
explainers stay in that directory, and a later run resumes from them; its times are then not those of a whole fit.
"""

import argparse
import json
import logging
import os
import resource
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
from boxwood import _core, vision
from boxwood._api.options import set_options
from boxwood.vision import _paper_cnn
from workloads import print_table

MODELS = {"paper": None, "resnet": "timm/resnet18.a1_in1k"}
# The first trains the stack. The last leaves the rules by which images are then explained.
SETUPS = {
    "dimlp": {"method": "dimlp"},
    "compact, at most 20": {"max_rules": 20},
    "compact": {"dct": True, "pixels": True},
}
EXPLAINED_IMAGE_COUNT = 20


def record_cpu_time(function, name, seconds):
    def timed_function(*arguments):
        start = time.process_time()
        result = function(*arguments)
        seconds[name] = time.process_time() - start
        print(f"{name}: {seconds[name]:.0f} s", file=sys.stderr)
        return result

    return timed_function


def make_multi_setup_fit(summaries, seconds):
    """Returns a replacement for the core's fit, so that one run of the network serves all of `SETUPS`."""
    fit = _core.fit_explainer

    def fit_setups(directory, geometry, dataset, description, maps, predictions, base_options, threads):
        def link_files(source, target):
            for file in set(os.listdir(source)) - set(os.listdir(target)):
                os.link(source / file, target / file)

        def compute_and_back_up_maps(begin, end):  # a fit removes the maps that its rules do not test
            link_files(directory / "maps", directory / "backup")
            return maps(begin, end)

        for name in ("maps", "backup"):
            (directory / name).mkdir(exist_ok=True)
        for name, settings in SETUPS.items():
            options = _core.FitOptions()
            set_options(options, seed=base_options.seed, **settings)
            arguments = (
                directory,
                geometry,
                dataset,
                description,
                compute_and_back_up_maps,
                predictions,
                options,
                threads,
            )
            explainer = record_cpu_time(fit, name, seconds)(*arguments)
            summaries[name] = json.loads(explainer.summary_json())
            link_files(directory / "backup", directory / "maps")
        return explainer

    return fit_setups


def compute_metrics(summary, network_accuracy):
    fraction_keys = ["model_accuracy", "model_agreement", "fidelity", "assisted_fidelity", "rule_accuracy"]
    return {
        "network": 100 * network_accuracy,
        **{name: 100 * summary[name] for name in [*fraction_keys, "assisted_rule_accuracy"]},
        "rules": summary["rules"],
        "conditions each": summary["conditions"] / max(1, summary["rules"]),
    }


def compute_lower_rule_metrics(explainer, images, threads):
    """Aggregates over the conditions that explain `images`."""
    conditions, seconds = [], []
    for image in images:
        start = time.process_time()
        conditions += explainer.explain(image, threads=threads).to_dict()["conditions"]
        seconds.append(time.process_time() - start)
    with_squares = [condition for condition in conditions if condition["squares"]]
    return {
        "with squares": 100 * len(with_squares) / len(conditions),
        "squares each": np.mean([len(condition["squares"]) for condition in with_squares]),
        "fidelity": 100 * np.mean([condition["lower_fidelity"] for condition in conditions]),
        "constant": 100 * np.mean([condition["lower_constant_fidelity"] for condition in conditions]),
        "median s": np.median(seconds),
        "longest s": max(seconds),
    }


def run_once(arguments, model, seed, directory):
    """Returns a row of metrics for each (table title, row label)."""
    summaries, seconds = {}, {}
    with (
        mock.patch.object(_paper_cnn, "train", record_cpu_time(_paper_cnn.train, "the CNN", seconds)),
        mock.patch.object(_core, "fit_explainer", make_multi_setup_fit(summaries, seconds)),
    ):
        explainer = vision.fit(arguments.images, directory, model=model, seed=seed, threads=arguments.threads)
    summaries |= {part: explainer.summary[part] for part in ("dct", "pixels")}
    rows = {
        ("Rules", name): compute_metrics(summary, explainer.summary["network_accuracy"])
        for name, summary in summaries.items()
    }
    rows["Processor seconds", ""] = seconds
    test_images = sorted(arguments.images.glob("test/*/*"))
    sampled = np.random.default_rng(seed).permutation(test_images)[:EXPLAINED_IMAGE_COUNT]
    return rows | {("Lower rules", "compact"): compute_lower_rule_metrics(explainer, sampled, arguments.threads)}


def format_mean_and_deviation(values):
    return f"{np.mean(values):.1f}" + (f" ± {np.std(values, ddof=1):.1f}" if len(values) > 1 else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("images", type=Path)
    parser.add_argument("--networks", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    logging.getLogger("boxwood.progress").disabled = True
    with tempfile.TemporaryDirectory() as temporary_directory:
        for network in arguments.networks:
            runs = [
                run_once(
                    arguments, MODELS[network], seed, Path(arguments.keep or temporary_directory, f"{network}-{seed}")
                )
                for seed in arguments.seeds
            ]
            tables = {}
            for key, row in runs[0].items():
                cells = {name: format_mean_and_deviation([run[key][name] for run in runs]) for name in row}
                tables.setdefault(key[0], []).append({"": key[1], **cells})
            for title, rows in tables.items():
                print_table(f"{title}: {network}, {len(runs)} runs", rows)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main()

"""The speed of exporting, and of exported code. Everything runs on one core.

    python bench/exports.py DATA_DIRECTORY [rules] [ensembles] [c] [report]

DATA_DIRECTORY holds adult.csv, california_housing.csv, eeg_eye.csv, heart.csv and letter.csv, with the target last.
"""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import boxwood
import numpy as np
import pandas as pd
from peers import run_peer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from workloads import print_table, time_call

LANGUAGES = ["c", "java", "python"]

# Stores the prediction of every row, so that no call is optimised away.
C_LOOP = """
#include "rules.c"
void predict_all(const rules_row *rows, long count, rules_decision *decisions) {
  for (long row = 0; row < count; row++) decisions[row] = rules_decide(rows + row);
}
"""


def load_table(directory, name):
    frame = pd.read_csv(directory / f"{name}.csv")
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def measure_min_time(function, *arguments, repeats=5, **keywords):
    return min(time_call(function, *arguments, **keywords)[1] for _ in range(repeats))


def benchmark_large_rule_sets(directory):
    X, y = load_table(directory, "letter")
    forest = boxwood.ForestClassifier(n_estimators=4).fit(X, y)
    tree = boxwood.TreeClassifier(max_leaf_nodes=2000).fit(X, y)
    rows = []
    for model, method in [(forest, "dimlp"), (tree, "paths")]:
        rules, extraction = time_call(boxwood.extract, model, X, method=method, test_share=0)
        targets = ["text", "markdown", "csv", "sql", "python", "c", "cpp", "java", "html"]
        row = {"method": method, "rules": len(rules), "extraction ms": 1000 * extraction}
        rows.append(row | {to: 1000 * measure_min_time(rules.export, to) for to in targets})
    print_table("Milliseconds to export a large rule set", rows)


def benchmark_ensembles(directory):
    """boxwood's time includes importing the scikit-learn model."""
    rows = []
    for name, kind, depth in [
        ("heart", RandomForestClassifier, None),
        ("california_housing", RandomForestRegressor, 6),
    ]:
        X, y = load_table(directory, name)
        X = pd.get_dummies(X, dtype=float).fillna(0).head(2000).to_numpy()
        model = kind(500, max_depth=depth, random_state=0).fit(X, y.head(2000))
        peer_seconds = run_peer("m2cgen", "m2cgen_export", {"model": model, "languages": LANGUAGES})
        for language in LANGUAGES:
            boxwood_seconds = measure_min_time(
                lambda model, to: boxwood.import_model(model).export(to), model, language, repeats=3
            )
            row = {"data": name, "nodes": sum(tree.tree_.node_count for tree in model), "to": language}
            rows.append(
                row
                | {
                    "boxwood s": boxwood_seconds,
                    "m2cgen s": peer_seconds[language],
                    "ratio": peer_seconds[language] / boxwood_seconds,
                }
            )
    print_table("Exporting a forest of 500 trees", rows)


def time_compiled_rules(rules, X):
    """The time that the exported C takes for rows that are already in its struct."""
    source = rules.export("c")
    fields = re.findall(r"^  (double|const char) ", source.split("} rules_row;")[0], re.M)
    names = [name for name, tested in zip(X, rules._core.tested_features(), strict=True) if tested]
    texts = {
        level: ctypes.create_string_buffer(level.encode())
        for name in X.select_dtypes(exclude="number")
        for level in X[name].dropna().unique()
    }
    addresses = {level: ctypes.addressof(text) for level, text in texts.items()}
    structs = np.rec.fromarrays(
        [
            X[name].to_numpy(float)
            if kind == "double"
            else np.array([addresses.get(level, 0) for level in X[name]], np.uintp)
            for name, kind in zip(names, fields, strict=True)
        ]
    )
    decisions = np.zeros(len(X), np.dtype([("prediction", np.int64), ("rule", np.int32)], align=True))
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "rules.c").write_text(source)
        Path(directory, "loop.c").write_text(C_LOOP)
        subprocess.run(
            ["gcc", "-O2", "-fPIC", "-fno-semantic-interposition", "-shared", "loop.c", "-o", "loop.so"],
            cwd=directory,
            check=True,
        )
        predict_all = ctypes.CDLL(f"{directory}/loop.so").predict_all
    seconds = measure_min_time(predict_all, structs.ctypes, ctypes.c_long(len(X)), decisions.ctypes)
    np.testing.assert_array_equal(decisions["rule"], rules.deciding_rule(X))
    return seconds


def benchmark_exported_c(directory):
    """The forest also gets its rows already converted to its own layout, in one batch."""
    rows = []
    for name in ["heart", "adult", "eeg_eye", "california_housing", "letter"]:
        X, y = load_table(directory, name)
        forest = (
            (boxwood.ForestRegressor if name == "california_housing" else boxwood.ForestClassifier)().fit(X, y).model_
        )
        rules = boxwood.extract(forest, X)
        X = X.sample(50_000, replace=True, random_state=0)
        native = measure_min_time(forest._core.predict, boxwood._data.tables.to_table(X), 1, repeats=3)
        exported = time_compiled_rules(rules, X)
        row = {"data": name, "rules": len(rules), "C ns": 1e9 * exported / len(X), "forest ns": 1e9 * native / len(X)}
        rows.append(row | {"ratio": native / exported})
    print_table("Nanoseconds per row: the default rules in C, and the forest of 100 that they describe", rows)


def benchmark_report(directory):
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "python" / "support"))
    from external_tools import Browser

    X, y = load_table(directory, "letter")
    rules = boxwood.extract(boxwood.TreeClassifier(max_leaf_nodes=2000).fit(X, y), X, method="paths")
    script_template = (
        "byId('{}').{}; byId('{}').dispatchEvent(new Event('{}', {{bubbles: true}})); document.body.offsetHeight"
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        rules.report(page := Path(temporary_directory, "report.html"))
        browser = Browser(Path(temporary_directory, "profile"))
        row = {
            "rules": len(rules),
            "KB": page.stat().st_size // 1000,
            "open": 1000 * measure_min_time(browser.open, page),
        }
        for name, change, event in [("sort", "selectedIndex = 3", "change"), ("search", "value = 'box'", "input")]:
            row[name] = 1000 * time_call(browser.evaluate, script_template.format(name, change, name, event))[1]
        browser.close()
    print_table("Milliseconds in headless Chromium", [row])


if __name__ == "__main__":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    parts = {
        "rules": benchmark_large_rule_sets,
        "ensembles": benchmark_ensembles,
        "c": benchmark_exported_c,
        "report": benchmark_report,
    }
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))

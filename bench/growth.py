"""How the time and memory of every command and Python call grow with the size of the job. It needs Linux.

Each case runs at a base size, and again with ten times the rows, columns, classes, category levels or trees. Tables
are generated. A case runs on one thread in a forked process, which is killed after `--cap` CPU seconds.
Cells give CPU milliseconds, their ratio to the base, and the megabytes that the case adds to the peak.

Models are trained on the base number of rows, so that one thing grows at a time. The exception is "many rules": the
leaves of a tree grown on all rows, where ten times the rows also means ten times the rules.
"""

import argparse
import contextlib
import ctypes
import logging
import multiprocessing
import os
import re
import tempfile
import time
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path

import boxwood
import numpy as np
import pandas as pd
from boxwood import _core
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits
from workloads import print_header, print_row


@dataclass(frozen=True)
class Size:
    rows: int = 1000
    columns: int = 8
    classes: int = 2
    levels: int = 6
    trees: int = 20


def generate_table(size):
    """Every fourth column is a category, and every fourth an integer with missing values. The first eight set y."""
    random = np.random.default_rng(7)
    columns, score = {}, random.normal(0, 0.4, size.rows)
    for index in range(size.columns):
        values = effect = random.standard_normal(size.rows)
        if index % 4 == 1:
            codes = (size.levels * random.random(size.rows) ** 2).astype(int)
            values, effect = np.char.add("level ", codes.astype(str)), random.standard_normal(size.levels)[codes]
        elif index % 4 == 3:
            values = np.where(random.random(size.rows) < 0.03, np.nan, np.rint(10 * values))
        columns[f"c{index}"] = values
        score += (index < 8) * (np.abs(effect) if index % 4 == 2 else effect) / (1 + index / 2)
    classes = score.argsort().argsort() * size.classes // size.rows
    return pd.DataFrame(columns), pd.Series(np.char.add("class ", classes.astype(str)), name="y"), score


class Workload:
    """The lazily built inputs of the cases of one size. Files are written to the current directory."""

    def __init__(self, size, training_rows):
        self.size = size
        self.X, self.y, self.regression_target = generate_table(size)
        self.training = self.X[:training_rows], self.y[:training_rows]
        self.options = {"test_share": 0, "threads": 1}

    def fit(self, estimator_class, **options):
        return estimator_class(n_jobs=1, **options).fit(*self.training).model_

    def save_artifact(self, artifact, name):
        artifact.save(name)
        return name

    @cached_property
    def forest(self):
        return self.fit(boxwood.ForestClassifier, n_estimators=self.size.trees)

    @cached_property
    def boosted(self):
        return self.fit(boxwood.BoostingClassifier, n_estimators=self.size.trees)

    @cached_property
    def networks(self):
        return self.fit(boxwood.DimlpClassifier, n_estimators=self.size.trees // 10, epochs=30)

    @cached_property
    def tree(self):
        return boxwood.TreeClassifier(n_jobs=1).fit(self.X, self.y).model_

    @cached_property
    def matrix(self):
        return pd.get_dummies(self.X).fillna(0).to_numpy(float)

    @cached_property
    def sklearn_forest(self):
        rows = len(self.training[1])
        return RandomForestClassifier(self.size.trees, random_state=0).fit(self.matrix[:rows], self.y[:rows])

    @cached_property
    def few_rules(self):
        return boxwood.extract(self.boosted, self.training[0], max_rules=10, time_limit=1, **self.options)

    @cached_property
    def many_rules(self):
        return boxwood.extract(self.tree, self.X, self.y, method="paths", **self.options)

    @cached_property
    def text(self):
        return self.many_rules.export("text")

    @cached_property
    def csv(self):
        self.X.assign(y=self.y).to_csv("rows.csv", index=False)
        return "rows.csv"

    @cached_property
    def forest_file(self):
        return self.save_artifact(self.forest, "forest.json")

    @cached_property
    def boosted_file(self):
        return self.save_artifact(self.boosted, "boosted.json")

    @cached_property
    def few_rules_file(self):
        return self.save_artifact(self.few_rules, "few.json")

    @cached_property
    def many_rules_file(self):
        return self.save_artifact(self.many_rules, "many.json")


# A case is a function whose parameters name the attributes of `Workload` that it needs. Building those is not timed.
def make_training_case(estimator_class, target="y", members_per_tree=None):
    def case(X, y, regression_target, size):
        members = {} if members_per_tree is None else {"n_estimators": round(members_per_tree * size.trees)}
        estimator_class(n_jobs=1, **members).fit(X, y if target == "y" else regression_target)

    return case


def run_command(*arguments):
    status = _core.run_command_line([os.fsencode(str(argument)) for argument in (*arguments, "--threads", 1)])
    if status > 1:
        raise RuntimeError(f"exit status {status}")


def make_explain_case(**options):
    return lambda boosted, X: boxwood.explain(boosted, X, X[:5], threads=1, **options).to_dicts()


def make_export_case(to):
    return lambda many_rules: many_rules.export(to)


def run_study(X, y, size):
    boxwood.study(X, y, ["cart", "boosting"], repeats=1, splits=2, trees=size.trees, threads=1).report("study.html")


SINGLE_THREAD = {"threads": 1}
CASES = {
    "train tree": make_training_case(boxwood.TreeClassifier),
    "train cart": make_training_case(boxwood.CartClassifier),
    "train ctree": make_training_case(boxwood.CtreeClassifier),
    "train forest": make_training_case(boxwood.ForestClassifier, members_per_tree=1),
    "train forest, regression": make_training_case(boxwood.ForestRegressor, "regression_target", 1),
    "train boosting": make_training_case(boxwood.BoostingClassifier, members_per_tree=1),
    "train dimlp": make_training_case(boxwood.DimlpClassifier, members_per_tree=0.1),
    "train skope": lambda X, y, size: boxwood.SkopeRulesClassifier(size.trees, n_jobs=1).fit(X, y == y[0]),
    "train brutedl": make_training_case(boxwood.BruteDLClassifier),
    "train ruleset": make_training_case(boxwood.RuleSetClassifier),
    "extract compact": lambda forest, X: boxwood.extract(forest, X, **SINGLE_THREAD),
    "extract compact, black box": lambda sklearn_forest, matrix: boxwood.extract(
        sklearn_forest.predict, matrix, **SINGLE_THREAD
    ),
    "extract dimlp, forest": lambda forest, X: boxwood.extract(forest, X, method="dimlp", **SINGLE_THREAD),
    "extract dimlp, networks": lambda networks, X: boxwood.extract(networks, X, method="dimlp", **SINGLE_THREAD),
    "extract paths": lambda tree, X: boxwood.extract(tree, X, method="paths", **SINGLE_THREAD),
    "predict forest": lambda forest, X: forest.predict_proba(X, **SINGLE_THREAD),
    "predict networks": lambda networks, X: networks.predict(X, **SINGLE_THREAD),
    "predict few rules": lambda few_rules, X: few_rules.predict(X, **SINGLE_THREAD),
    "predict many rules": lambda many_rules, X: many_rules.predict(X, **SINGLE_THREAD),
    **{
        f"export many rules, {to}": make_export_case(to)
        for to in ("text", "markdown", "csv", "sql", "python", "c", "java")
    },
    "export forest, c": lambda forest: forest.export("c"),
    "export forest, sql": lambda forest: forest.export("sql"),
    "report many rules": lambda many_rules, X: many_rules.report("report.html", rows=X),
    "score few rules": lambda few_rules, boosted, X, y: str(
        boxwood.score(few_rules, X, y, model=boosted, by="c1", **SINGLE_THREAD)
    ),
    "score many rules": lambda many_rules, X, y: str(boxwood.score(many_rules, X, y, **SINGLE_THREAD)),
    "diff many rules": lambda many_rules, X: str(boxwood.diff(many_rules, many_rules, X, **SINGLE_THREAD)),
    "explain short": make_explain_case(),
    "explain fidex": make_explain_case(criterion="fidex"),
    "explain proved": make_explain_case(proved=True),
    "explain counterfactual": make_explain_case(counterfactual=True, to="class 1"),
    "prove few rules": lambda few_rules, boosted, X: str(boxwood.prove(few_rules, boosted, X, **SINGLE_THREAD)),
    "prove and tighten": lambda few_rules, boosted, X: str(
        boxwood.prove(few_rules, boosted, X, tighten=True, **SINGLE_THREAD)
    ),
    "prove many rules": lambda many_rules, tree, X: str(boxwood.prove(many_rules, tree, X, **SINGLE_THREAD)),
    "evaluate": lambda X, y: str(boxwood.evaluate("cart", X, y, method="paths", smote=True, **SINGLE_THREAD)),
    "rank": lambda X, y, size: str(boxwood.rank(X, y, trees=size.trees, **SINGLE_THREAD)),
    "study": run_study,
    "import_model": lambda sklearn_forest: boxwood.import_model(sklearn_forest),
    "save forest": lambda forest: forest.save("saved.json"),
    "load forest": lambda forest_file: boxwood.import_model(forest_file),
    "save many rules": lambda many_rules: many_rules.save("saved.json"),
    "load many rules": lambda many_rules_file: boxwood.load(many_rules_file),
    "from_text, many rules": lambda text: boxwood.RuleSet.from_text(text),
    "to_frame, many rules": lambda many_rules: many_rules.to_frame(),
    "command train": lambda csv, size: run_command(
        "train", csv, "--target", "y", "--learner", "forest", "--trees", size.trees, "-o", "saved.json"
    ),
    "command extract": lambda csv: run_command(
        "extract", csv, "--target", "y", "--learner", "cart", "--method", "paths"
    ),
    "command predict": lambda forest_file, csv: run_command("predict", forest_file, csv),
    "command export": lambda forest_file: run_command("export", forest_file, "--to", "java"),
    "command score": lambda few_rules_file, csv: run_command("score", few_rules_file, csv, "--target", "y"),
    "command diff": lambda few_rules_file, many_rules_file, csv: run_command(
        "diff", few_rules_file, many_rules_file, csv
    ),
    "command explain": lambda forest_file, csv: run_command("explain", forest_file, csv, "--row", 1),
    "command prove": lambda few_rules_file, boosted_file: run_command("prove", few_rules_file, "--model", boosted_file),
    "command evaluate": lambda csv: run_command(
        "evaluate", csv, "--target", "y", "--learner", "ctree", "--folds", 3, "--method", "paths"
    ),
    "command rank": lambda csv, size: run_command("rank", csv, "--target", "y", "--trees", size.trees),
}


def read_megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def read_cpu_seconds(process):
    ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def measure_in_process(case, inputs, sender):
    """A short case is repeated, since its first run also pays for loading code."""
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak RSS
    before, times = read_megabytes("RssAnon"), []
    try:
        while len(times) < 3 and sum(times) < 0.1:
            start = time.process_time()
            case(*inputs)
            times.append(time.process_time() - start)
        sender.send((min(times), max(read_megabytes("VmHWM") - read_megabytes("RssFile") - before, 0)))
    except (boxwood.Error, RuntimeError) as error:
        sender.send(f"rejected: {str(error)[:60]}")


def measure_case(case, workload, timeout):
    """Returns (seconds, megabytes), or an error message."""
    inputs = [getattr(workload, name) for name in case.__code__.co_varnames[: case.__code__.co_argcount]]
    receiver, sender = multiprocessing.Pipe(False)
    child = multiprocessing.get_context("fork").Process(target=measure_in_process, args=(case, inputs, sender))
    child.start()
    # A timer in the child would coarsen its clock to the kernel's ticks.
    while child.is_alive() and read_cpu_seconds(child) < timeout:
        child.join(0.1)
    if child.is_alive():
        child.kill()
        child.join()
        return f"over {timeout:g} s"
    return receiver.recv() if receiver.poll() else f"failed with {child.exitcode}"


def format_cell(result, base):
    if isinstance(result, str):
        return result
    ratio = "" if result is base or isinstance(base, str) else f" ({result[0] / base[0]:.1f}x)"
    return f"{1000 * result[0]:,.{int(result[0] < 0.01)}f}{ratio}, {result[1]:.0f} MB"


def main():
    axes = [field.name for field in fields(Size)]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="?", default="", help="a regular expression for the names of the cases to run")
    parser.add_argument("--grow", nargs="*", choices=axes, default=axes)
    parser.add_argument("--cap", type=float, default=5)
    for axis in axes:
        parser.add_argument(f"--{axis}", type=int, default=getattr(Size, axis), help="at the base size")
    options = parser.parse_args()
    logging.getLogger("boxwood").setLevel(logging.ERROR)
    for name in boxwood.__all__:
        getattr(boxwood, name)  # imports its module

    base = Size(*(getattr(options, axis) for axis in axes))
    sizes = [base, *(replace(base, **{axis: 10 * getattr(base, axis)}) for axis in options.grow)]
    print(f"Base: {base}\n")
    print_header("Case", "Base", *(f"10 × {axis}" for axis in options.grow))  # noqa: RUF001
    with contextlib.ExitStack() as stack, threadpool_limits(1):
        workloads = [(Workload(size, base.rows), stack.enter_context(tempfile.TemporaryDirectory())) for size in sizes]
        for name in filter(re.compile(options.cases).search, CASES):
            results = []
            for workload, directory in workloads:
                with contextlib.chdir(directory):
                    results.append(measure_case(CASES[name], workload, options.cap))
            print_row(name, *(format_cell(result, results[0]) for result in results))


if __name__ == "__main__":
    main()

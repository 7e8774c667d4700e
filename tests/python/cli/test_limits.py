"""Input that exceeds a limit of docs/reference/limits.md is rejected, within bounded memory and CPU time."""

import json
import re
import resource
import subprocess
import sys

import pytest
from external_tools import find_native_boxwood
from onnx import TensorProto, helper
from repository_paths import LOANS_CSV

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux's limits on a process")

UINT64_MAX = str(2**64 - 1)


def run_with_limits(*arguments, directory):
    def set_limits():
        resource.setrlimit(resource.RLIMIT_AS, (600 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    threads = [] if "--threads" in arguments else ["--threads", "1"]
    command = [find_native_boxwood(), *arguments, *threads]
    return subprocess.run(command, preexec_fn=set_limits, cwd=directory, capture_output=True, text=True)


def repeat_numbered(pattern, count, separator=","):
    return separator.join(pattern.format(number) for number in range(count))


def make_boxwood_model(left=(), right=(), leaves=(0,), classes=0):
    schema = {"target": "y", "task": "regression", "named": True, "features": [{"name": "a", "kind": "number"}]}
    if classes:
        schema |= {"task": "classification", "label_type": "integer", "classes": [*map(str, range(classes))]}
    width, zeros = max(classes, 1), [0] * len(left)
    tree = {"output": 0, "width": width, "left": left, "right": right, "leaves": leaves}
    tree |= {"feature": zeros, "missing_left": zeros, "test": [*range(len(left))]}
    combination = {"aggregate": "sum", "link": "identity", "base": [0] * width, "scale": 1, "boundary": 0}
    combination |= {"single_precision": False, "weights": []}
    header = {"format": "boxwood-model", "version": 1, "kind": "trees", "description": "a tree", "schema": schema}
    return header | {"combination": combination, "trees": [tree]}


def make_xgboost_model(left=(-1,), right=(-1,), **parameters):
    tree = {"left_children": left, "right_children": right, "tree_param": {}}
    tree |= dict.fromkeys(["split_indices", "default_left", "split_conditions"], [0] * len(left))
    booster = {"name": "gbtree", "model": {"trees": [tree], "tree_info": [0], "iteration_indptr": [0, 1]}}
    parameters = {"num_feature": "1", "num_class": "2", "base_score": "0.5"} | parameters
    objective = {"name": "multi:softprob"}
    return {"learner": {"gradient_booster": booster, "objective": objective, "learner_model_param": parameters}}


def make_lightgbm_model(**overrides):
    header = {"num_tree_per_iteration": 1, "max_feature_idx": 0, "feature_names": "a", "feature_infos": "[0:1]"}
    tree = {"num_leaves": 3, "leaf_value": "1 2 3", "left_child": "1 -1", "right_child": "-2 -3"}
    tree |= dict.fromkeys(["split_feature", "decision_type", "threshold"], "0 0")
    lines = [f"{key}={overrides.get(key, value)}" for key, value in (header | {"Tree": 0} | tree).items()]
    return "\n".join(["tree", *lines, "end of trees"])


def make_onnx_model(*preceding_nodes, width=1, trees=1, **attributes):
    zeros = [0] * trees
    attributes |= {f"nodes_{key}": zeros for key in ("nodeids", "featureids", "truenodeids", "falsenodeids")}
    attributes |= {"nodes_treeids": range(trees), "nodes_modes": ["LEAF"] * trees, "nodes_values": [0.0] * trees}
    node = helper.make_node("TreeEnsembleRegressor", [f"x{len(preceding_nodes)}"], ["y"], **attributes)
    columns = helper.make_tensor_value_info("x0", TensorProto.FLOAT, [None, width])
    return helper.make_model(helper.make_graph([*preceding_nodes, node], "trees", [columns], [])).SerializeToString()


def make_doubling_node(step):
    return helper.make_node("Concat", [f"x{step}"] * 2, [f"x{step + 1}"], axis=1)


RULE_FILE_PREFIX = '{"format": "boxwood-rules", "version": 1, '
INVALID_FILES = {
    "nested more than 200 deep, which exceeds": lambda: RULE_FILE_PREFIX + '"rules": ' + "[" * 10**6,
    "it is nested more than 200 deep": lambda: '{"learner": ' + "[" * 10**6,
    "nested more than 200": lambda: b"{i\x07learner" + b"[" * 10**6,
    "more than 1,000 members": lambda: RULE_FILE_PREFIX + repeat_numbered('"{}": 0', 300_000) + "}",
    "more values than it has bytes": lambda: b"{i\x07learner[$Z#L\x7f" + b"\xff" * 7,
    "truncated, or is invalid JSON": lambda: b"{i\x07learnerSL\x7f" + b"\xff" * 7,
    "it has more than 2,000,000 features": lambda: make_xgboost_model(num_feature="4000000000"),
    "it has more than 10,000 classes": lambda: make_xgboost_model(num_class="4000000000"),
    "in tree 0, node 1 leads back to the root": lambda: make_xgboost_model([1, 0, -1], [2, 2, -1]),
    "two parents, or is in a cycle": lambda: make_lightgbm_model(left_child="1 1"),
    "have 3 and 2,000,000,000 items": lambda: make_lightgbm_model(num_leaves=2_000_000_000),
    "have 1 and 2,000,000,000 items": lambda: make_lightgbm_model(max_feature_idx=1_999_999_999),
    "do not divide into its rounds": lambda: make_lightgbm_model(num_tree_per_iteration=2_000_000_000),
    "precedes it, as in a cycle": lambda: make_boxwood_model([1, 0], [-1, -1]),
    "model: its leaves have more than 500,000,000": lambda: (
        (model := make_boxwood_model(leaves=[0] * 20_000, classes=10_000)) | {"trees": model["trees"] * 3}
    ),
    "50000, its leaves have more than 500,000,000": lambda: make_onnx_model(
        trees=50_001, n_targets=10_000, post_transform="SOFTMAX"
    ),
    "ONNX model: its graph has too many columns": lambda: make_onnx_model(width=2**40),
    "too many columns and steps": lambda: make_onnx_model(*map(make_doubling_node, range(60))),
    "ONNX model: it is truncated": lambda: b"\x08\x01\x3a" + b"\xff" * 8 + b"\x7f",
    "number of columns, at most 2,000,000": lambda: "columns by position 4000000000\notherwise a",
    "the columns are declared twice": lambda: "columns by position 2 " * 2 + "\notherwise a",
    "rules have more than 10,000 classes": lambda: repeat_numbered("if a > 1 then c{}\n", 100_000, "") + "otherwise a",
    "more than 1,000 bands": lambda: (
        f"Decision: bands {{{repeat_numbered('b{0} < {0} <= ', 5000, '')}z}} of the value\nelse z"
    ),
    "span more than 50,000,000 levels": lambda: (
        f"order a {{{repeat_numbered('v{}', 200_000)}}}\n" + "if a > v0 then x\n" * 10_000 + "otherwise y"
    ),
    "line 1, column 4: this quote is not closed": lambda: 'if "' + "a" * 10**7,
    r"line 1, column 5: expected a condition, but found '\('": lambda: "if " + "(" * 10**7,
}
INVALID_TABLES = {
    "limit is 1,000,000 columns": lambda: "1," * 10**6 + "1\n",
    "too large: the limit": lambda: "a," * 30_000_000 + "\n1\n",
    "line 2 .* has 1 field, but the header has 20,000": lambda: repeat_numbered("c{}", 20_000) + "\n1" * 10**5,
    "line 3 .* opens a quote that is not closed": lambda: 'a,b\n1,2\n3,"' + "x\n" * 100_000,
    "exceed the limit of 250,000,000 cells": lambda: (
        "@relation r\n" + repeat_numbered("@attribute a{} real\n", 10**4, "") + "@data\n" + "{}\n" * 10**5
    ),
}


def write_file(path, content):
    content = json.dumps(content) if isinstance(content, dict) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def assert_rejected(process, message):
    assert process.returncode == 2, process.stderr[:500]
    assert re.search(message, process.stderr)
    assert len(process.stderr) < 1000


@pytest.fixture
def directory(tmp_path):
    write_file(tmp_path / "rows.csv", "a,b\n" + repeat_numbered("{},1\n", 40, ""))
    write_file(tmp_path / "rules.txt", "if a <= 1 then 1.5\notherwise 0.5")
    return tmp_path


@pytest.mark.parametrize("message", INVALID_FILES)
def test_predict_rejects_invalid_rule_and_model_files(message, directory):
    write_file(directory / "file", INVALID_FILES[message]())
    assert_rejected(run_with_limits("predict", "file", "rows.csv", directory=directory), message)


@pytest.mark.parametrize("message", INVALID_TABLES)
def test_train_rejects_invalid_tables(message, directory):
    write_file(directory / "table", INVALID_TABLES[message]())
    options = ["--target", "1", "--separator", ",", "-o", "model.json"]
    assert_rejected(run_with_limits("train", "table", *options, directory=directory), message)


def test_predict_reads_long_field(directory):
    write_file(directory / "table", 'a,note\n0,short\n2,"' + "long, " * 5_000_000 + '"\n')
    process = run_with_limits("predict", "rules.txt", "table", directory=directory)
    assert [line.split(",")[0] for line in process.stdout.split()[1:]] == ["1.5", "0.5"]


DEPTH = 100_000
TREES = {
    "deep": lambda: make_boxwood_model(
        [*range(-1, -DEPTH - 1, -1)], [*range(1, DEPTH), -DEPTH - 1], [*range(DEPTH + 1)]
    ),
    "2^60 paths": lambda: make_boxwood_model([*range(1, 60), -1], [*range(1, 60), -2], [0, 1]),
}


@pytest.mark.parametrize("tree", TREES)
def test_degenerate_trees_do_not_exhaust_stack_or_memory(tree, directory):
    write_file(directory / "model.json", TREES[tree]())
    predictions = run_with_limits("predict", "model.json", "rows.csv", directory=directory).stdout.split()[1:]
    assert predictions == ([*map(str, range(40))] if tree == "deep" else ["0"] * 40)
    for command in (
        "extract rows.csv --model model.json --max-rules 2",
        "extract rows.csv --model model.json --method paths",
        "explain model.json rows.csv --row 1 --counterfactual",
        "prove rules.txt --model model.json --time-limit 1",
        *(f"export model.json --to {target} -o out" for target in ("c", "python", "sql", "svg")),
    ):
        process = run_with_limits(*command.split(), directory=directory)
        assert process.returncode in (0, 1, 2), (command, process.stderr)


@pytest.mark.parametrize(
    "command",
    [
        "extract --threads",
        "extract --trees",
        "extract --seeds",
        "extract --report page.html --report-rows",
        "extract --learner dimlp --hidden",
        "extract --learner dimlp --members",
        "evaluate --folds",
        "evaluate --repeats",
        "rank --trees",
        "study --folds",
        "study --repeats",
        "study --splits",
        "study --max-depth",
    ],
)
def test_huge_option_values_are_rejected(command, tmp_path):
    name, *options = command.split()
    for value in ("4000000000", UINT64_MAX):
        assert_rejected(
            run_with_limits(name, LOANS_CSV, "--target", "outcome", *options, value, directory=tmp_path), r"\d"
        )


def test_train_tolerates_thread_creation_failure(directory):
    command = ["train", LOANS_CSV, "--target", "outcome", "--trees", "200", "--max-depth", "1", "-o"]
    assert run_with_limits(*command, "many.json", "--threads", "200", directory=directory).returncode == 0
    run_with_limits(*command, "one.json", directory=directory)
    assert (directory / "many.json").read_text() == (directory / "one.json").read_text()

"""Usage: seeds.py DIRECTORY. Writes a seed corpus and a dictionary for each fuzzer."""

import json
import re
import sys
import tempfile
from pathlib import Path

import boxwood
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from catboost import CatBoostClassifier, CatBoostRegressor, Pool
from onnx import TensorProto, helper, numpy_helper
from sklearn import ensemble

SOURCE_DIRECTORY = Path(__file__).parents[2] / "src"

random = np.random.default_rng(0)
NUMBERS = random.integers(0, 9, (120, 3)).astype(np.float32)
FRAME = pd.DataFrame({"a": NUMBERS[:, 0], "b": NUMBERS[:, 1], "c": pd.Categorical(random.choice([*"xyz"], 120))})
FRAME.loc[::9, "b"] = np.nan
REGRESSION_TARGET = NUMBERS[:, 0] + NUMBERS[:, 1] + 6 * (FRAME.c == "y").to_numpy()
BINARY_LABELS, MULTICLASS_LABELS = (REGRESSION_TARGET > 9).astype(int), np.digitize(REGRESSION_TARGET, [7, 12])


def save_to_bytes(save, suffix):
    with tempfile.TemporaryDirectory() as directory:
        save(path := f"{directory}/file.{suffix}")
        return Path(path).read_bytes()


def generate_lightgbm_seeds():
    common_options = {"num_leaves": 4, "min_data_in_leaf": 3, "min_data_per_group": 3, "verbose": -1, "num_threads": 1}
    for X, y, options in (
        (FRAME, BINARY_LABELS, {"objective": "binary", "monotone_constraints": [1, 0, 0]}),
        (FRAME, MULTICLASS_LABELS, {"objective": "multiclass", "num_class": 3}),
        (FRAME.assign(c=FRAME.c.cat.as_ordered()), REGRESSION_TARGET, {"reg_sqrt": True, "zero_as_missing": True}),
        (NUMBERS, REGRESSION_TARGET, {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5}),
    ):
        text = lightgbm.train(
            common_options | options, lightgbm.Dataset(X, y), 2 if y is not MULTICLASS_LABELS else 1
        ).model_to_string()
        yield re.sub(r"^(\[|split_gain|leaf_weight|leaf_count|internal_).*\n", "", text, flags=re.MULTILINE)


def make_onnx_model(*nodes, inputs=("X",), width=3, kind=TensorProto.FLOAT):
    columns = [helper.make_tensor_value_info(name, kind, [None, width]) for name in inputs]
    constants = [numpy_helper.from_array(np.int64([2, 0]), "picks"), numpy_helper.from_array(np.float32([1]), "one")]
    return helper.make_model(helper.make_graph(nodes, "trees", columns, [], constants)).SerializeToString()


def make_onnx_trees(kind, source, outputs, modes=("LEQ", "GT", "EQ"), **attributes):
    """Return an ensemble of two trees, with two splits and one. `outputs` has the output index of each leaf."""
    first, second, third = (f"BRANCH_{mode}" for mode in modes)
    nodes = {
        "treeids": [0, 0, 0, 0, 0, 1, 1, 1],
        "nodeids": [0, 1, 2, 3, 4, 0, 1, 2],
        "modes": [first, second, "LEAF", "LEAF", "LEAF", third, "LEAF", "LEAF"],
        "featureids": [0, 1, 0, 0, 0, 2, 0, 0],
        "values": [0.5, 3, 0, 0, 0, -1, 0, 0],
        "truenodeids": [1, 3, 0, 0, 0, 1, 0, 0],
        "falsenodeids": [2, 4, 0, 0, 0, 2, 0, 0],
        "missing_value_tracks_true": [1, 0, 0, 0, 0, 0, 0, 0],
    }
    votes = {"treeids": [0, 0, 0, 1, 1], "nodeids": [2, 3, 4, 1, 2], "ids": outputs, "weights": [0.5, 0, 0.25, 1, 0]}
    attributes |= {f"nodes_{key}": value for key, value in nodes.items()}
    attributes |= {f"{'class' if kind == 'Classifier' else 'target'}_{key}": value for key, value in votes.items()}
    return helper.make_node(f"TreeEnsemble{kind}", [source], ["Y"], **attributes)


def generate_onnx_seeds():
    node = helper.make_node
    yield make_onnx_model(
        make_onnx_trees("Classifier", "X", [0] * 5, classlabels_int64s=[0, 1]), node("ZipMap", ["Y"], ["Z"])
    )
    yield make_onnx_model(
        node("Imputer", ["X"], ["F"], imputed_value_floats=[1.0, 2.0, 3.0], replaced_value_float=np.nan),
        node("Scaler", ["F"], ["S"], offset=[4.0], scale=[0.5, -2.0, 3.0]),
        make_onnx_trees(
            "Regressor", "S", [0] * 5, ("LT", "GTE", "NEQ"), base_values=[2.0], aggregate_function="AVERAGE"
        ),
        node("Mul", ["Y", "one"], ["Z"]),
    )
    yield make_onnx_model(
        node("Concat", [*"abc"], ["X"], axis=1),
        node("ArrayFeatureExtractor", ["X", "picks"], ["P"]),
        node("Cast", ["b"], ["D"], to=TensorProto.DOUBLE),
        node("Concat", ["P", "D"], ["C"], axis=1),
        make_onnx_trees("Classifier", "C", [0, 1, 2, 1, 1], classlabels_strings=[*"xyz"], post_transform="SOFTMAX"),
        inputs="abc",
        width=1,
    )
    tensors = {
        "nodes_modes": np.uint8([1, 6]),
        "nodes_splits": np.float64([4, 0]),
        "membership_values": np.float64([1, 3, np.nan]),
        "leaf_weights": np.float64([1, 2, 3]),
    }
    lists = {"featureids": [0, 1], "truenodeids": [1, 0], "trueleafs": [0, 1], "falsenodeids": [2, 1]}
    attributes = {f"nodes_{key}": value for key, value in (lists | {"falseleafs": [1, 1]}).items()}
    attributes |= {key: numpy_helper.from_array(value) for key, value in tensors.items()}
    trees = node("TreeEnsemble", ["X"], ["Y"], tree_roots=[0], leaf_targetids=[0] * 3, **attributes)
    yield make_onnx_model(trees, width=2, kind=TensorProto.DOUBLE)


def generate_rule_sets():
    frame = FRAME.assign(day=pd.to_datetime(NUMBERS[:, 2], unit="D"), flag=NUMBERS[:, 2] > 4)
    classifier = boxwood.ForestClassifier(n_estimators=3).fit(frame, BINARY_LABELS)
    yield boxwood.extract(
        classifier, frame, BINARY_LABELS, max_rules=2, ordered={"c": [*"yxz"]}, display_names={"a": "A a"}
    )
    yield boxwood.extract(classifier, frame, BINARY_LABELS, max_rules=1, threshold=0.3, groups="c", form="list")
    one_hot_frame = pd.get_dummies(FRAME, dtype=float)
    yield boxwood.extract(
        boxwood.TreeRegressor(max_depth=2).fit(one_hot_frame, REGRESSION_TARGET),
        one_hot_frame,
        REGRESSION_TARGET,
        max_rules=2,
    )
    yield boxwood.extract(boxwood.TreeClassifier(max_depth=1).fit(NUMBERS, MULTICLASS_LABELS), NUMBERS, method="paths")
    yield boxwood.RuleSet.from_text(RULE_TEXTS[0])


def generate_json_seeds():
    for X, y, options in (
        (FRAME, BINARY_LABELS, {"objective": "binary:logistic"}),
        (FRAME, MULTICLASS_LABELS, {"objective": "multi:softprob", "num_class": 3}),
        (
            NUMBERS,
            MULTICLASS_LABELS,
            {"objective": "multi:softmax", "num_class": 3, "multi_strategy": "multi_output_tree"},
        ),
        (NUMBERS, REGRESSION_TARGET, {"objective": "count:poisson", "booster": "dart"}),
    ):
        booster = xgboost.train(options | {"max_depth": 2}, xgboost.DMatrix(X, y, enable_categorical=True), 1)
        yield from (bytes(booster.save_raw(kind)) for kind in ("json", "ubj"))
        yield save_to_bytes(boxwood.import_model(booster).save, "json")
    catboost_options = {
        "iterations": 2,
        "depth": 2,
        "one_hot_max_size": 9,
        "verbose": False,
        "allow_writing_files": False,
    }
    for model, y in (
        (CatBoostClassifier(**catboost_options), MULTICLASS_LABELS),
        (CatBoostRegressor(**catboost_options, grow_policy="Depthwise"), REGRESSION_TARGET),
    ):
        pool = Pool(FRAME, y, cat_features=["c"])
        text = save_to_bytes(
            lambda path, model=model, pool=pool: model.fit(pool).save_model(path, "json", pool=pool), "json"
        )
        document = json.loads(text)
        info = document["model_info"]
        info["params"] = {"loss_function": info["params"]["loss_function"]}
        document["model_info"] = {key: info[key] for key in info.keys() & {"params", "class_params"}}
        yield json.dumps(document)
    for model in (
        boxwood.ForestClassifier(n_estimators=2, max_depth=2).fit(FRAME, MULTICLASS_LABELS),
        ensemble.AdaBoostRegressor(n_estimators=2, random_state=0).fit(NUMBERS, REGRESSION_TARGET),
        boxwood.DimlpClassifier(n_estimators=1).fit(FRAME[:20], BINARY_LABELS[:20]),
    ):
        yield save_to_bytes(boxwood.import_model(model).save, "json")
    yield from (json.dumps(rules.to_dict(), separators=",:") for rules in generate_rule_sets())
    claims = [{"if": [{"feature": "a", "op": "<", "value": 1}], "then": {"between": [0, None]}}]
    claims += [{"if": [{"feature": "c", "op": "in", "value": ["x"]}], "then": {"not": "no"}}]
    yield json.dumps({"format": "boxwood-rules", "version": 1, "rules": claims})
    yield (Path(__file__).parents[1] / "python/data/saved/explainer-v1/explainer.json").read_text()


RULE_TEXTS = [
    "order g {poor, fair, good, best}\nDecision: bands {low < 0.1 <= high} of the score of bad\n"
    'if fair <= g <= good and ("start date" >= 2024-01-31T10:00 or missing) then low\n'
    "2. if 30 < age ≤ 60 and home not in {rent, “own it”} and new = true then high\notherwise low\n",
    "answers are numbers\ncolumns by position 3\nnumber x0\nif x0 = 2 and x1 is not missing then 1.5 # a\nelse 2\n",
    "Rules for y.\ncolumns by position {h_a, b}\none-hot h {o, a = h_a}\ncolumn b is B\n"
    "Decision: 1 when its score >= 0.3 (flag rate 0.1)\nif h != o and 5 > B then 1\nif true then 0\notherwise 0\n",
    "if a > 1 then not no\nif a is missing then between 0 and inf\n",
]

CSV = [
    "a,b,c,y\n1,x,2024-01-31,true\n2.5,y,2024-02-01,false\n,x,,true\n-1e3,NA,2024-03-01 10:00:00,false\n",
    'Top\r\n\r\nid;"cost; net";day;share\r\n;[EUR];;\r\n1;"1.234,5";31.01.2024;45%\r\n2;(3);1.2.24;5%\r\nTotal;9;;\r\n',
    "1\t2\tred\n3\t4\tblue\n5\t?\tred\n",
    '\ufeffname|note|when\n"a ""b"""|"two\nlines"|31 Jan 2024\nc|é|Mon, 1 Feb 2024 9:30 PM +01:00\n\nA note\n',
    "a b  c\n1 007 $12\n2 008 $1,000\na b  c\n3 009 3-\n",
    "id,n,t,k\n" + "".join(f"r{row},{row % 7}.25,2024-01-31T10:{row % 60:02},{row % 3}\n" for row in range(70)),
]

ARFF = [
    "% note\n@relation r\n@attribute a numeric\n@attribute 'b c' {x, \"y z\"}\n@attribute s string\n"
    "@attribute d date dd-MM-yyyy\n@data\n1,x,'a\\n',31-01-2024\n?,'y z',b,?, {1}\n",
    "@RELATION r\r\n@ATTRIBUTE a REAL\r\n@attribute y {no yes}\r\n@data\r\n{0 2.5, 1 yes}\r\n{}\r\n3 no\r\n",
]


def make_dictionary(*patterns):
    """Return a libFuzzer dictionary of the short string literals in the source files that match `patterns`."""
    sources = ""
    for pattern in patterns:
        if not (paths := sorted(SOURCE_DIRECTORY.glob(pattern))):
            raise FileNotFoundError(f"no file in {SOURCE_DIRECTORY} matches {pattern!r}")
        sources += "".join(path.read_text() for path in paths)
    literals = re.findall(r'"((?:[^"\\\n]|\\.)*)"', sources)
    words = {word for word in literals if re.fullmatch(r"[^\\]{1,32}", word) and word.count(" ") < 3}
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n' for word in sorted(words))


TARGETS = {
    "lightgbm": (generate_lightgbm_seeds, ["importers/lightgbm*"]),
    "onnx": (generate_onnx_seeds, ["importers/onnx*"]),
    "json": (
        generate_json_seeds,
        ["serialization/*json.cpp", "serialization/*_file.cpp", "importers/xgboost.cpp", "importers/catboost.cpp"],
    ),
    "rule_text": (lambda: [*RULE_TEXTS, *map(str, generate_rule_sets())], ["serialization/rule_*.cpp"]),
    "csv": (lambda: CSV, ["table_io/csv/*.cpp"]),
    "arff": (lambda: ARFF, ["table_io/arff/*.cpp"]),
}

if __name__ == "__main__":
    for target, (generate_seeds, patterns) in TARGETS.items():
        directory = Path(sys.argv[1], target, "seeds")
        directory.mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(generate_seeds()):
            (directory / str(index)).write_bytes(seed.encode() if isinstance(seed, str) else seed)
        (directory.parent / "dictionary").write_text(make_dictionary(*patterns))

"""A single tree as rules, as text and as SVG."""

import re
from xml.etree import ElementTree

import boxwood
import numpy as np
import pandas as pd
import pytest
from export_cases import CASES, make_mixed_data, make_threshold_rows
from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text


def test_paths_yields_iris_leaves_by_descending_support():
    iris = load_iris(as_frame=True)
    tree = DecisionTreeClassifier(max_depth=3, random_state=0).fit(iris.data, iris.target_names[iris.target])
    rules = boxwood.extract(tree, iris.data, method="paths")
    assert rules.to_frame("pandas").covered.tolist() == [50, 48, 43, 6, 3, 0]
    assert "then versicolor\n   # probability 97.9%; based on 48 rows" in str(rules)
    np.testing.assert_array_equal(rules.predict_proba(iris.data), tree.predict_proba(iris.data))


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("native", [False, True])
def test_paths_rules_match_tree_and_are_disjoint(native, regression):
    X, score = make_mixed_data(categories=native)
    tree_types = [[DecisionTreeClassifier, DecisionTreeRegressor], [boxwood.TreeClassifier, boxwood.TreeRegressor]]
    tree = tree_types[native][regression](random_state=0).fit(X, score if regression else np.digitize(score, [2, 4]))
    rules = boxwood.extract(tree, X, method="paths")
    rows = make_threshold_rows(boxwood.import_model(tree), X, max_thresholds=1000)
    for copy in (rules, boxwood.RuleSet.from_text(str(rules))):
        np.testing.assert_array_equal(copy.predict(rows), tree.predict(rows))
    table = boxwood.score(rules, rows).to_frame("pandas")
    assert table.covered.sum() == len(rows)
    assert table.covered.iloc[-1] == 0


def test_paths_merges_bounds_on_same_feature():
    X = pd.DataFrame({"a": [2.0, 8.0, 12.0, 13.0, 14.0]})
    tree = boxwood.TreeClassifier().fit(X, ["low", "middle", "high", "high", "high"])
    assert tree.model_.export("text").startswith("|--- a <= 10.00\n|   |--- a <= 5.00\n")
    conditions = boxwood.extract(tree, X, method="paths").to_frame("pandas")["if"]
    assert [re.sub(r"[()]| or missing", "", text) for text in conditions] == [
        "a > 10",
        "a <= 5",
        "5 < a <= 10",
        "otherwise",
    ]


def test_paths_preserves_zero_as_missing():
    rules = CASES["lightgbm_zero_as_rules"]().predictor
    deciding = rules.deciding_rule(pd.DataFrame({"age": 40, "ratio": [-1e-9, 0, np.nan, 1e-9]}))
    assert deciding[0] != deciding[1] == deciding[2] != deciding[3]


def test_paths_rejects_ensembles_and_max_rules():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(boxwood.OptionError, match="needs a single tree"):
        boxwood.extract(RandomForestClassifier(2).fit(X, y), X, method="paths")
    with pytest.raises(boxwood.OptionError, match="'paths' takes no max_rules"):
        boxwood.extract(DecisionTreeClassifier().fit(X, y), X, method="paths", max_rules=2)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("load", [load_iris, load_wine, load_diabetes])
def test_text_export_matches_scikit_learn(load, named, tmp_path):
    X, y = load(return_X_y=True, as_frame=named, **({"scaled": False} if load is load_diabetes else {}))
    tree = (DecisionTreeRegressor if load is load_diabetes else DecisionTreeClassifier)(random_state=0).fit(X, y)
    expected = export_text(tree, feature_names=list(X) if named else None, max_depth=1000)
    model = boxwood.import_model(tree)
    model.save(tmp_path / "tree.json")
    assert model.export("text") == expected
    assert boxwood.load(tmp_path / "tree.json").export("text") == expected


def test_text_export_includes_all_leaves_of_deep_tree():
    assert CASES["deep_tree"]().predictor.export("text").count("class: ") == 1501


def test_svg_export_includes_all_leaves_and_escapes_names():
    case = CASES["special_names_tree"]()
    tree, rows = case.predictor, case.rows
    svg = ElementTree.fromstring(tree.export("svg"))
    assert {node.tag.split("}")[1] for node in svg.iter()} == {"svg", "title", "style", "rect", "path", "text"}
    leaves = [node.text for node in svg.iter() if node.get("class") == "leaf"]
    assert len(leaves) == tree.export("text").count("class: ")
    assert {leaf.rsplit(" ", 1)[0] for leaf in leaves} == {name.replace("\n", " ") for name in tree.predict(rows)}

"""Rejection of unknown fields by importers, coverage of the import check, and rejection of missing values."""

import json
import pickle

import boxwood
import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from boxwood import _core
from model_cases import make_mixed_data, make_numeric_data
from onnx import helper
from onnx_writer import to_onnx
from sklearn import ensemble, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

X, Y = make_numeric_data()


def import_text(text):
    return _core.model_from_bytes(text.encode(), "it", _core.ImportOptions())


def find_objects(node, skipped_key):
    if isinstance(node, dict):
        yield node
        node = [value for key, value in node.items() if key != skipped_key]
    for child in node if isinstance(node, list) else ():
        yield from find_objects(child, skipped_key)


def assert_rejects_new_fields(document, metadata_key):
    import_text(json.dumps(document))
    for node in list(find_objects(document, metadata_key)):
        node["novelty"] = 1
        with pytest.raises(boxwood.InputError, match="field 'novelty'"):
            import_text(json.dumps(document))
        del node["novelty"]


def test_xgboost_rejects_unknown_fields_and_split_types():
    estimator = xgboost.XGBClassifier(n_estimators=2, enable_categorical=True, n_jobs=1).fit(*make_mixed_data())
    document = json.loads(estimator.get_booster().save_raw("json"))
    assert_rejects_new_fields(document, "attributes")
    document["learner"]["gradient_booster"]["model"]["trees"][0]["split_type"][0] = 2
    with pytest.raises(boxwood.InputError, match="split type '2'"):
        import_text(json.dumps(document))


@pytest.mark.parametrize("policy", ["SymmetricTree", "Lossguide"])
def test_catboost_rejects_unknown_fields_and_losses(policy, tmp_path):
    estimator = catboost.CatBoostRegressor(2, depth=2, grow_policy=policy, thread_count=1, allow_writing_files=False)
    estimator.fit(X, Y, verbose=False).save_model(str(path := tmp_path / "model"), format="json")
    document = json.loads(path.read_text())
    assert_rejects_new_fields(document, "model_info")
    document["model_info"]["params"]["loss_function"]["type"] = "Novelty"
    with pytest.raises(boxwood.InputError, match="loss 'Novelty'"):
        import_text(json.dumps(document))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("label_index=", "novelty=1\nlabel_index=", "field 'novelty'"),
        ("shrinkage=", "novelty=1\nshrinkage=", "field 'novelty'"),
        ("sigmoid:1", "sigmoid:1 novelty:2", "parameter 'novelty'"),
        ("version=v4", "version=v5", "version 'v5'"),
        ("decision_type=2", "decision_type=18", "decision_type 18"),
    ],
)
def test_lightgbm_rejects_unknown_fields(old, new, message):
    text = lightgbm.LGBMClassifier(n_estimators=2, n_jobs=1, verbose=-1).fit(X, Y).booster_.model_to_string()
    with pytest.raises(boxwood.InputError, match=message):
        import_text(text.replace(old, new, 1))


@pytest.mark.parametrize("index", [0, 1])
def test_onnx_rejects_unknown_attributes_and_domains(index):
    pipeline = make_pipeline(preprocessing.StandardScaler(), DecisionTreeRegressor(max_depth=2)).fit(X, Y)
    graph = to_onnx(pipeline, X[:1].astype(np.float32))
    graph.graph.node[index].attribute.append(helper.make_attribute("novelty", 1))
    with pytest.raises(boxwood.InputError, match="attribute 'novelty'"):
        boxwood.import_model(graph)
    graph.graph.node[index].domain = "com.example"
    with pytest.raises(boxwood.InputError, match=r"domain 'com\.example'"):
        boxwood.import_model(graph)


@pytest.mark.parametrize("step", [0, 1])
def test_scikit_rejects_unknown_parameters(step):
    pipeline = make_pipeline(preprocessing.StandardScaler(), DecisionTreeClassifier()).fit(X, Y)
    parameters = pipeline[step].get_params() | {"novelty": 3}
    pipeline[step].get_params = lambda deep=True: parameters
    with pytest.raises(boxwood.InputError, match="parameter 'novelty'"):
        boxwood.import_model(pipeline)


def test_scikit_rejects_unknown_split_kind():
    tree = DecisionTreeClassifier().fit(X, Y)
    state = tree.tree_.__getstate__()
    state["nodes"] = state["nodes"].copy()
    state["nodes"]["split_kind"][0] = 3
    tree.tree_.__setstate__(state | {"values": state["values"].copy()})
    with pytest.raises(boxwood.InputError, match="split kind '3'"):
        boxwood.import_model(tree)


@pytest.mark.parametrize("seed", range(3))
def test_import_check_covers_small_leaves(seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"amount": random.normal(size=20_000), "region": random.choice(list("abcd"), 20_000)})
    y = (rows.amount > 3) & rows.region.isin(["b", "d"])
    tree = DecisionTreeRegressor(categorical_features=["region"]).fit(rows, y)
    boxwood.import_model(tree, rows)
    tree.predict = lambda batch: np.zeros(len(batch))  # wrong on 0.07% of the rows
    with pytest.raises(boxwood.InputError, match="different predictions"):
        boxwood.import_model(tree, rows)


def make_boosting():
    return ensemble.GradientBoostingClassifier(n_estimators=2)


@pytest.mark.parametrize(
    "estimator",
    [
        make_boosting(),
        ensemble.AdaBoostRegressor(n_estimators=2),
        ensemble.BaggingClassifier(n_estimators=2),
        xgboost.XGBClassifier(n_estimators=2, n_jobs=1),
        make_pipeline(SimpleImputer(), make_boosting()),
        make_pipeline(
            make_column_transformer((SimpleImputer(), [0]), (preprocessing.StandardScaler(), [2, 3])), make_boosting()
        ),
        make_pipeline(
            make_column_transformer((preprocessing.Binarizer(), [0]), ("passthrough", [2])), DecisionTreeClassifier()
        ),
        make_pipeline(
            make_column_transformer(
                (preprocessing.OneHotEncoder(), [1]), (preprocessing.OneHotEncoder(handle_unknown="ignore"), [4])
            ),
            make_boosting(),
        ),
    ],
)
def test_rejects_missing_matches_library(estimator):
    estimator.fit(X, Y)
    expected = []
    for feature in range(X.shape[1]):
        row = X[:1].copy()
        row[0, feature] = np.nan
        try:
            estimator.predict(row)
        except ValueError:
            expected.append(feature)
    model = boxwood.import_model(estimator)
    for copy in (model, pickle.loads(pickle.dumps(model))):
        assert [feature for feature in range(X.shape[1]) if copy._core.rejects_missing(feature)] == expected

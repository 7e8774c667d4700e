"""ONNX tree ensembles, compared with ONNX Runtime."""

import boxwood
import numpy as np
import onnxruntime
import pytest
from catboost import CatBoostClassifier
from model_cases import make_numeric_data, make_threshold_rows
from onnx import TensorProto, helper, load, numpy_helper
from onnx_writer import to_onnx
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, RobustScaler, StandardScaler


def assert_matches_runtime(graph, X):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    model = boxwood.import_model(graph)
    rows = make_threshold_rows(model, X.astype(float))
    predictions, *scores = session.run(None, {session.get_inputs()[0].name: rows.astype(X.dtype)})
    if scores:
        np.testing.assert_array_equal(model.predict(rows), predictions)
        expected = [[row[label] for label in model.classes_] for row in scores[0]]
        np.testing.assert_allclose(model.predict_proba(rows), expected, atol=2e-6)
    else:
        np.testing.assert_allclose(model.predict(rows), predictions.ravel(), rtol=2e-6)


@pytest.mark.parametrize(
    ("estimator", "class_count"),
    [
        (ensemble.RandomForestClassifier(6), 2),
        (ensemble.RandomForestClassifier(6), 3),
        (ensemble.GradientBoostingClassifier(n_estimators=6), 2),
        (ensemble.GradientBoostingClassifier(n_estimators=6), 3),
        (ensemble.GradientBoostingRegressor(n_estimators=6), 0),
        (ensemble.RandomForestRegressor(3), 0),
    ],
)
@pytest.mark.parametrize("transformed", [False, True])
def test_import_reads_scikit_learn_graphs(estimator, class_count, transformed):
    X, y = make_numeric_data(classes=class_count)
    X = X.astype(np.float32)
    pipeline = make_pipeline(*[SimpleImputer(), StandardScaler()] * transformed, estimator.set_params(random_state=0))
    assert_matches_runtime(to_onnx(pipeline.fit(X, np.array(["c", "b", "a"])[y] if class_count == 3 else y), X[:1]), X)


def test_import_reads_column_selection():
    X, y = make_numeric_data()
    X = X.astype(np.float32)
    columns = make_column_transformer((StandardScaler(), [3, 0]), ("passthrough", [2]))
    assert_matches_runtime(to_onnx(make_pipeline(columns, ensemble.RandomForestRegressor(3)).fit(X, y), X[:1]), X)


def test_import_reads_catboost_graph(tmp_path):
    X, y = make_numeric_data(classes=3)
    estimator = CatBoostClassifier(iterations=4, depth=3, thread_count=1, verbose=False, allow_writing_files=False)
    estimator.fit(X, y).save_model(path := str(tmp_path / "model.onnx"), format="onnx")
    assert_matches_runtime(load(path), X.astype(np.float32))
    np.testing.assert_array_equal(boxwood.import_model(path).predict(X), estimator.predict(X).ravel())


def make_graph(operation, version, element, **attributes):
    node = helper.make_node(operation, ["X"], ["Y"], domain="ai.onnx.ml", n_targets=1, **attributes)
    output = element if version == 5 else TensorProto.FLOAT
    value_infos = [
        [helper.make_tensor_value_info(name, kind, [None, 1])] for name, kind in (("X", element), ("Y", output))
    ]
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", version)]
    return helper.make_model(helper.make_graph([node], "trees", *value_infos), opset_imports=opsets, ir_version=10)


def make_stumps(mode, missing_true, dtype, **changes):
    attributes = {
        "nodes_treeids": [0, 0, 0, 1],
        "nodes_nodeids": [0, 1, 2, 0],
        "nodes_featureids": [0] * 4,
        "nodes_modes": [f"BRANCH_{mode}", "LEAF", "LEAF", "LEAF"],
        "nodes_truenodeids": [1, 0, 0, 0],
        "nodes_falsenodeids": [2, 0, 0, 0],
        "nodes_missing_value_tracks_true": [missing_true, 0, 0, 0],
        "target_treeids": [0, 0, 1],
        "target_nodeids": [1, 2, 0],
        "target_ids": [0, 0, 0],
        "target_weights": [1.0, 2.0, 7.0],
        "base_values": [10.0],
        "aggregate_function": "AVERAGE",
    }
    if dtype == np.float32:
        attributes["nodes_values"] = [0.7, 0.0, 0.0, 0.0]
    else:
        attributes["nodes_values_as_tensor"] = numpy_helper.from_array(np.array([0.7, 0, 0, 0]))
    return make_graph(
        "TreeEnsembleRegressor", 3, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), **attributes | changes
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("missing_true", [0, 1])
@pytest.mark.parametrize("mode", ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"])
def test_import_supports_every_branch_mode(mode, missing_true, dtype):
    assert_matches_runtime(
        make_stumps(mode, missing_true, dtype), np.array([[0.7], [-5], [5], [np.inf], [-np.inf]], dtype)
    )


def test_import_reads_tree_ensemble_membership_splits():
    def make_tensor(*values, dtype=np.float32):
        return numpy_helper.from_array(np.array(values, dtype))

    graph = make_graph(
        "TreeEnsemble",
        5,
        TensorProto.FLOAT,
        tree_roots=[0],
        nodes_featureids=[0, 0, 0],
        nodes_modes=make_tensor(1, 6, 6, dtype=np.uint8),
        nodes_splits=make_tensor(4, 0, 0),
        membership_values=make_tensor(1, 3, 2.5, np.nan, 7, np.nan),
        nodes_truenodeids=[1, 0, 2],
        nodes_trueleafs=[0, 1, 1],
        nodes_falsenodeids=[2, 1, 3],
        nodes_falseleafs=[0, 1, 1],
        leaf_targetids=[0] * 4,
        leaf_weights=make_tensor(1, 2, 3, 4),
    )
    assert_matches_runtime(graph, np.arange(0, 9, 0.5, np.float32).reshape(-1, 1))


def test_import_rejects_unsupported_graphs():
    X, y = make_numeric_data()
    X = X.astype(np.float32)
    for graph, cause in (
        (
            to_onnx(make_pipeline(Normalizer(), ensemble.RandomForestClassifier(2)).fit(X, y), X[:1]),
            "besides its trees",
        ),
        (to_onnx(ensemble.AdaBoostClassifier(n_estimators=2).fit(X, y), X[:1]), "several tree operators"),
        (make_stumps("LT", 0, np.float32, aggregate_function="MAX"), "'MAX'"),
        (make_stumps("LT", 0, np.float32, post_transform="PROBIT"), "'PROBIT'"),
        (make_stumps("LT", 0, np.float32, nodes_truenodeids=[0, 0, 0, 0]), "cycle"),
        (make_stumps("LT", 0, np.float32, nodes_truenodeids=[9, 0, 0, 0]), "out of range"),
    ):
        with pytest.raises(boxwood.InputError, match=cause):
            boxwood.import_model(graph)


@pytest.mark.parametrize("scaler", [MinMaxScaler(), MinMaxScaler(clip=True), RobustScaler()])
def test_import_folds_arithmetic_scalers(scaler):
    X, y = make_numeric_data(classes=0)
    pipeline = make_pipeline(scaler, ensemble.RandomForestRegressor(3, random_state=0)).fit(X, y)
    X = np.vstack([X, 2 * X]).astype(np.float32)
    assert_matches_runtime(to_onnx(pipeline, X[:1]), X)


def test_import_reads_poisson_regression():
    X, y = make_numeric_data(classes=0)
    estimator = ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=4).fit(X, y)
    assert_matches_runtime(to_onnx(estimator, X[:1].astype(np.float32)), X.astype(np.float32))


def append_operators(graph, operators):
    """Appends (operator, constant operand or None) pairs to the output of `graph`."""
    for index, (operator, operand) in enumerate(operators):
        inputs = [f"score{index}"]
        graph.graph.node[-1].output[0] = inputs[0]
        if operand is not None:
            inputs.append(f"operand{index}")
            graph.graph.initializer.append(numpy_helper.from_array(np.array(operand, np.float32), inputs[1]))
        graph.graph.node.append(helper.make_node(operator, inputs, ["Y"]))
    return graph


@pytest.mark.parametrize(
    "operators",
    [
        [("Div", 100)],  # onnxmltools, for a LightGBM forest
        [("Exp", None), ("Mul", [2.07])],  # onnxmltools, for XGBoost's count:poisson
        [("Sub", 14), ("Mul", -2), ("Add", 1), ("Sigmoid", None)],
    ],
)
def test_import_folds_operators_after_regressor(operators):
    graph = append_operators(make_stumps("LT", 0, np.float32), operators)
    assert_matches_runtime(graph, np.array([[0.7], [-5], [5]], np.float32))


def test_import_rejects_offset_after_link():
    with pytest.raises(boxwood.InputError, match="'Add'"):
        boxwood.import_model(append_operators(make_stumps("LT", 0, np.float32), [("Exp", None), ("Add", 1)]))

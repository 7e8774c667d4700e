"""XGBoost, LightGBM and CatBoost, in memory and from files, compared with the libraries themselves."""

import json
import pickle

import boxwood
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from boxwood._api.model import to_model
from boxwood._data.tables import to_table
from catboost import CatBoost, CatBoostClassifier, CatBoostRegressor, Pool, sum_models
from model_cases import assert_same_predictions, make_mixed_data, make_numeric_data
from scipy.sparse import csr_matrix


def make_xgboost(kind="Classifier", **options):
    return getattr(xgboost, f"XGB{kind}")(**{"n_estimators": 6, "max_depth": 4, "n_jobs": 1} | options)


def make_lightgbm(kind="Classifier", **options):
    defaults = {"n_estimators": 6, "num_leaves": 8, "min_child_samples": 3, "min_data_per_group": 3, "cat_smooth": 1}
    return getattr(lightgbm, f"LGBM{kind}")(n_jobs=1, verbose=-1, **defaults | options)


def make_catboost(kind=CatBoostClassifier, **options):
    return kind(iterations=6, depth=3, thread_count=1, verbose=False, allow_writing_files=False, **options)


def dump_xgboost_json(estimator):
    return json.loads(estimator.get_booster().save_raw("json"))


def import_content(tmp_path, content, **options):
    (path := tmp_path / "model").write_text(content if isinstance(content, str) else json.dumps(content))
    return boxwood.import_model(path, **options)


@pytest.mark.parametrize(
    ("estimator", "class_count"),
    [
        (make_xgboost(), 2),
        (make_xgboost(tree_method="exact", gamma=3, scale_pos_weight=3), 2),  # pruning leaves dead nodes
        (make_xgboost(objective="binary:logitraw"), 2),
        (make_xgboost(objective="binary:hinge"), 2),
        (make_xgboost(objective="reg:logistic"), 2),
        (make_xgboost(num_parallel_tree=2, subsample=0.7), 3),
        (make_xgboost(objective="multi:softmax"), 3),
        (make_xgboost(multi_strategy="multi_output_tree"), 3),
        (make_xgboost(booster="dart", rate_drop=0.5), 3),
        (make_xgboost(missing=-2), 2),
        (make_xgboost("RFClassifier"), 2),
        *[
            (make_xgboost("Regressor", objective=f"reg:{name}"), 0)
            for name in ("squarederror", "absoluteerror", "gamma")
        ],
        (make_xgboost("Regressor", objective="count:poisson"), 0),
        (make_xgboost("Regressor", objective="reg:tweedie"), 0),
        (make_xgboost("Regressor", objective="survival:cox"), 0),
        (make_xgboost("Regressor", objective="reg:quantileerror", quantile_alpha=0.3), 0),
    ],
)
def test_xgboost_import_matches_library(estimator, class_count, tmp_path):
    X, y = make_numeric_data(classes=class_count, missing=0.1 * np.isnan(estimator.missing))
    assert_same_predictions(estimator.fit(X, y), X, tolerance=2e-6)
    options = {"missing": estimator.missing, "classes": range(class_count) if class_count else None}
    for name in ("model.json", "model.ubj"):
        estimator.save_model(tmp_path / name)
        assert_same_predictions(estimator, X, boxwood.import_model(tmp_path / name, **options), tolerance=2e-6)


def test_xgboost_sums_are_bit_identical():
    X, y = make_numeric_data(classes=0)
    assert_same_predictions(make_xgboost("Regressor", n_estimators=40).fit(X, y), X, tolerance=0)


def test_xgboost_feature_names_are_not_parsed():
    X, y = make_numeric_data()
    frame = pd.DataFrame(X[:, :3], columns=["age", "f7", "f0"])
    estimator = make_xgboost().fit(frame, y)
    np.testing.assert_array_equal(
        boxwood.import_model(estimator).predict(frame.iloc[:, ::-1]), estimator.predict(frame)
    )


@pytest.mark.parametrize("estimator", [make_xgboost(), make_lightgbm()])
def test_sparse_implicit_entries_match_library(estimator, tmp_path):
    """An implicit entry is missing to XGBoost, unlike a dense 0; to LightGBM it is 0."""
    X = np.round(make_numeric_data()[0][:, :2])
    sparse, y = csr_matrix(X), (X[:, 0] == 0) ^ (X[:, 1] > 0)
    estimator.fit(sparse, y)
    getattr(estimator, "booster_", estimator).save_model(path := tmp_path / "model.json")
    for model in (boxwood.import_model(estimator), boxwood.import_model(estimator, sparse), boxwood.import_model(path)):
        for rows in (sparse, X):
            np.testing.assert_allclose(model.predict_proba(rows), estimator.predict_proba(rows), atol=1e-6)
    rules = boxwood.extract(path, sparse, min_support=1)
    assert np.mean(rules.predict(sparse) == estimator.predict(sparse)) > 0.97


def test_xgboost_import_respects_early_stopping(tmp_path, caplog):
    X, y = make_numeric_data()
    estimator = make_xgboost(n_estimators=50, early_stopping_rounds=5, learning_rate=1)
    estimator.fit(X[:120], y[:120], eval_set=[(X[120:], y[120:])], verbose=False).save_model(
        path := tmp_path / "m.json"
    )
    booster, best = estimator.get_booster(), estimator.best_iteration + 1
    assert_same_predictions(estimator, X, boxwood.import_model(path), tolerance=1e-6)
    assert f"first {best} of its {best + 5} rounds" in caplog.text
    for model in (boxwood.import_model(path, rounds=best + 5), boxwood.import_model(booster)):
        np.testing.assert_allclose(model.predict_proba(X)[:, 1], booster.inplace_predict(X), atol=1e-6)
    with pytest.raises(boxwood.OptionError, match=f"has {best + 5} rounds"):
        boxwood.import_model(path, rounds=99)


def test_xgboost_import_reads_other_version_layouts(tmp_path):
    """These documents are rewritten from the installed version's; no other version of XGBoost wrote them."""
    X, y = make_numeric_data(classes=3, missing=0.1)
    dart = make_xgboost(booster="dart", rate_drop=0.5).fit(X, y)
    document = dump_xgboost_json(dart)
    booster = document["learner"]["gradient_booster"]
    if booster["name"] == "dart":
        model = booster["gbtree"]["model"] | {"weight_drop": booster["weight_drop"]}
        document["learner"]["gradient_booster"] = {"name": "gbtree", "model": model}
    else:
        weights = booster["model"].pop("weight_drop")
        document["learner"]["gradient_booster"] = {"name": "dart", "gbtree": booster, "weight_drop": weights}
    assert_same_predictions(dart, X, import_content(tmp_path, document), tolerance=1e-6)

    vector = make_xgboost(multi_strategy="multi_output_tree", base_score=0.5).fit(X, y)
    document = dump_xgboost_json(vector)
    document["learner"]["learner_model_param"]["base_score"] = "5E-1"
    for tree in document["learner"]["gradient_booster"]["model"]["trees"]:
        rows = np.reshape(tree.pop("leaf_weights"), (-1, 3))
        leaves = np.equal(tree["left_children"], -1)
        tree["base_weights"] = rows[np.where(leaves, tree["right_children"], 0)].ravel().tolist()
        tree["right_children"] = np.where(leaves, -1, tree["right_children"]).tolist()
        tree["default_left"] = list(map(bool, tree["default_left"]))
    assert_same_predictions(vector, X, import_content(tmp_path, document), tolerance=1e-6)


def test_xgboost_import_reads_infinity_literal(tmp_path):
    X, y = np.array([[3e38], [np.nan]] * 20), [0, 1] * 20
    estimator = make_xgboost().fit(X, y)
    text = estimator.get_booster().save_raw("json").decode()
    assert "Infinity" in text
    assert_same_predictions(estimator, X, import_content(tmp_path, text), tolerance=1e-6)


@pytest.mark.parametrize(
    "estimator",
    [make_xgboost(enable_categorical=True, max_cat_to_onehot=1), make_lightgbm(), make_lightgbm(max_cat_to_onehot=1)],
)
def test_categories_match_by_name(estimator):
    X, y = make_mixed_data()
    model = assert_same_predictions(estimator.fit(X, y), X, tolerance=1e-6)
    assert model._core.schema.features[1].levels == ["z", "b", "a", "O'Neil"]
    reordered = X.assign(colour=X.colour.cat.reorder_categories(["O'Neil", "a", "b", "z"]))
    np.testing.assert_array_equal(model.predict(reordered), estimator.predict(X))
    np.testing.assert_array_equal(model.predict(X.astype({"colour": object, "floor": int})), estimator.predict(X))


def test_xgboost_import_reads_non_ascii_categories(caplog, tmp_path):
    X, y = make_mixed_data()
    X["colour"] = X.colour.cat.rename_categories({"z": "éa", "b": "ß"})
    estimator = make_xgboost(enable_categorical=True).fit(X, y)
    assert_same_predictions(estimator, X, to_model(estimator, X, to_table(X)), tolerance=1e-6)
    assert "black box" not in caplog.text

    # Rewritten as XGBoost 3.2 stores them: it counts the characters of each name, and truncates to that many bytes.
    document = dump_xgboost_json(estimator) | {"version": [3, 2, 0]}
    entries = document["learner"]["gradient_booster"]["model"]["cats"]["enc"]
    stored = entries[X.columns.get_loc("colour")]
    stored["offsets"] = np.cumsum([0, *map(len, X.colour.cat.categories)]).tolist()
    stored["values"] = stored["values"][: stored["offsets"][-1]]
    assert_same_predictions(estimator, X, import_content(tmp_path, document, X=X), tolerance=1e-6)
    with pytest.raises(boxwood.InputError, match="garbled"):
        import_content(tmp_path, document)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_import_handles_categories_without_labels(library):
    frame, y = make_mixed_data()
    X = np.column_stack([frame.age, frame.colour.cat.codes.replace(-1, np.nan)])
    if library == "xgboost":
        estimator = make_xgboost(enable_categorical=True, feature_types=["q", "c"]).fit(X, y)
    else:
        estimator = make_lightgbm().fit(X, y, categorical_feature=[1])
    model = boxwood.import_model(estimator)
    X[:20, 1] = 77
    np.testing.assert_allclose(model.predict_proba(X), estimator.predict_proba(X), atol=1e-6)
    X[:20, 1] = frame.colour.cat.codes.replace(-1, np.nan)[:20]
    np.testing.assert_array_equal(model.predict(frame[["age", "colour"]]), estimator.predict(X))
    with pytest.raises(boxwood.InputError, match="only as 0, 1"):
        model.predict(frame[["age", "colour"]].astype({"colour": object}))


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(
    ("estimator", "class_count"),
    [
        (make_lightgbm(sigmoid=2.5), 2),
        (make_lightgbm(zero_as_missing=True, num_leaves=20), 2),
        (make_lightgbm(use_missing=False), 2),
        (make_lightgbm(objective="cross_entropy"), 2),
        (make_lightgbm(), 3),
        (make_lightgbm(objective="multiclassova"), 3),
        (make_lightgbm(boosting_type="rf", subsample=0.6, subsample_freq=1), 3),
        (make_lightgbm(boosting_type="dart", drop_rate=0.5, skip_drop=0), 2),
        (make_lightgbm(min_child_samples=200), 2),  # only a root
        (make_lightgbm("Regressor", reg_sqrt=True), 0),
        *[
            (make_lightgbm("Regressor", objective=name), 0)
            for name in ("l1", "poisson", "gamma", "tweedie", "quantile")
        ],
    ],
)
def test_lightgbm_import_matches_library(estimator, class_count, missing, tmp_path):
    X, y = make_numeric_data(classes=class_count, missing=missing)
    assert_same_predictions(estimator.fit(X, y), X)
    (path := tmp_path / "model").write_bytes(estimator.booster_.model_to_string().replace("\n", "\r\n").encode())
    assert_same_predictions(
        estimator, X, boxwood.import_model(path, classes=range(class_count) if class_count else None)
    )


def test_lightgbm_keeps_float64_and_treats_nan_as_zero():
    for values, inputs, expected in (
        ([1700000001, 1700000002], [1700000001, 1700000002], [0, 1]),
        ([-2, -1], [np.nan], [1]),
    ):
        estimator = make_lightgbm().fit(np.repeat(values, 20).reshape(-1, 1).astype(float), np.repeat([0, 1], 20))
        rows = np.reshape(inputs, (-1, 1)).astype(float)
        assert list(boxwood.import_model(estimator).predict(rows)) == list(estimator.predict(rows)) == expected


def test_lightgbm_handles_ordered_unseen_and_constant_categories():
    X, y = make_mixed_data()
    X["colour"] = X.colour.cat.as_ordered()
    X.insert(0, "same", pd.Categorical(["only"] * len(X)))
    estimator = make_lightgbm().fit(X, y)
    model = assert_same_predictions(estimator, X)
    assert_same_predictions(estimator, X.assign(colour=X.colour.cat.rename_categories({"b": "new"})), model)


def test_lightgbm_ambiguous_category_lists_require_data():
    X, y = make_mixed_data()
    X = pd.DataFrame({"count": y + np.arange(len(y)) % 3, "colour": X.colour.cat.as_ordered()})
    estimator = make_lightgbm().fit(X, y)
    with pytest.raises(boxwood.InputError, match="which column"):
        boxwood.import_model(estimator)
    assert_same_predictions(estimator, X, to_model(estimator, X, to_table(X)))


@pytest.mark.parametrize(
    ("estimator", "class_count"),
    [
        (make_catboost(), 2),
        (make_catboost(nan_mode="Max", class_weights=[1, 3]), 2),
        (make_catboost(grow_policy="Lossguide"), 3),
        (make_catboost(loss_function="MultiClassOneVsAll"), 3),
        (make_catboost(CatBoostRegressor, grow_policy="Depthwise"), 0),
        (make_catboost(CatBoostRegressor, loss_function="Poisson"), 0),
    ],
)
def test_catboost_import_matches_library(estimator, class_count, tmp_path):
    X, y = make_numeric_data(classes=class_count, missing=0.1)
    estimator.fit(X, np.array(["c", "b", "a"])[y] if class_count == 3 else y)
    if class_count == 2:
        estimator.set_probability_threshold(0.6)
        estimator.set_scale_and_bias(1.5, 0.25)
    assert_same_predictions(estimator, X, tolerance=1e-9)
    estimator.save_model(str(path := tmp_path / "model"), format="json")
    assert_same_predictions(estimator, X, boxwood.import_model(path), tolerance=1e-9)


def test_as_model_imports_catboost_base_class(caplog):
    X, y = make_numeric_data()
    options = {"iterations": 4, "loss_function": "Logloss", "thread_count": 1, "allow_writing_files": False}
    estimator = CatBoost(options).fit(X, y, verbose=False)
    np.testing.assert_array_equal(to_model(estimator, X, to_table(X)).predict(X), estimator.predict(X, "Class"))
    assert not caplog.text


def test_catboost_one_hot_requires_category_names(tmp_path):
    X, y = make_mixed_data(dtype=object)
    X = X.fillna({"colour": "none"})
    estimator = make_catboost(cat_features=["colour", "floor"], one_hot_max_size=9).fit(X, y)
    estimator.save_model(path := str(tmp_path / "model"), format="json", pool=Pool(X, cat_features=[1, 3]))
    assert_same_predictions(estimator, X.replace({"colour": {"a": "new"}}), boxwood.import_model(path))
    assert_same_predictions(estimator, X, to_model(estimator, X, to_table(X)))
    estimator.save_model(path, format="json")
    with pytest.raises(boxwood.InputError, match="pool"):
        boxwood.import_model(path)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (make_lightgbm(linear_tree=True), "linear trees"),
        (make_xgboost(booster="gblinear", max_depth=None), "gblinear"),
        (make_catboost(), "statistics"),
    ],
)
def test_unsupported_booster_is_rejected_or_used_as_black_box(estimator, cause, tmp_path, caplog):
    X, y = make_mixed_data(dtype=object)
    path = str(tmp_path / "model.json")
    if isinstance(estimator, CatBoostClassifier):
        estimator.fit(X := X.fillna({"colour": "none"}), y, cat_features=["colour"]).save_model(path, format="json")
    else:
        estimator.fit(X := X.drop(columns="colour"), y)
        getattr(estimator, "booster_", estimator).save_model(path)
    with pytest.raises(boxwood.InputError, match=f"{cause}.*black box"):
        boxwood.import_model(path)
    np.testing.assert_array_equal(to_model(estimator, X, to_table(X)).predict(X), estimator.predict(X))
    assert cause in caplog.text


@pytest.mark.parametrize("class_count", [2, 3])
def test_as_model_accepts_raw_boosters(class_count, caplog):
    X, y = make_numeric_data(classes=class_count)
    for estimator in (
        make_xgboost().fit(X, y),
        make_xgboost(objective="multi:softmax", num_class=3).fit(X, y % 3),
        make_lightgbm().fit(X, y),
    ):
        if class_count == 3 or estimator.objective != "multi:softmax":
            booster = estimator.get_booster() if hasattr(estimator, "get_booster") else estimator.booster_
            np.testing.assert_array_equal(to_model(booster, X, to_table(X)).predict(X), estimator.predict(X))
    assert not caplog.text
    linear = make_lightgbm(linear_tree=True).fit(X, y)
    np.testing.assert_array_equal(to_model(linear.booster_, X, to_table(X)).predict(X), linear.predict(X))


def test_import_rejects_unsupported_formats(tmp_path):
    X, y = make_numeric_data()
    make_catboost().fit(X, y).save_model(str(tmp_path / "binary"))
    (tmp_path / "pickle").write_bytes(pickle.dumps(make_xgboost()))
    (tmp_path / "empty").touch()
    (tmp_path / "dump").write_text(json.dumps(make_lightgbm().fit(X, y).booster_.dump_model()))
    for name, message in (
        ("binary", 'format="json"'),
        ("pickle", "never"),
        ("empty", "is empty"),
        ("dump", "save_model"),
    ):
        with pytest.raises(boxwood.InputError, match=message):
            boxwood.import_model(tmp_path / name)


@pytest.mark.parametrize(
    ("key", "index", "value", "message"),
    [
        ("left_children", 1, 0, "cycle"),
        ("left_children", 1, 1, "cycle"),
        ("right_children", 0, 9999, "out of range"),
        ("split_indices", 0, 5, "out of range"),
        ("split_indices", 0, -1, "out of range"),
        ("split_conditions", 0, None, "not a number"),
        ("split_conditions", 0, "x", "split_conditions"),
    ],
)
def test_import_rejects_inconsistent_trees(key, index, value, message, tmp_path):
    document = dump_xgboost_json(make_xgboost().fit(*make_numeric_data()))
    document["learner"]["gradient_booster"]["model"]["trees"][2][key][index] = value
    with pytest.raises(boxwood.InputError, match=rf"XGBoost model \(version .*tree 2.*{message}"):
        import_content(tmp_path, document)


def test_xgboost_imports_expectile_and_ranking_objectives():
    X, y = make_numeric_data(classes=3)
    assert_same_predictions(
        make_xgboost("Regressor", objective="reg:expectileerror", expectile_alpha=0.3).fit(X, y), X, tolerance=2e-6
    )
    for options in ({}, {"objective": "rank:pairwise", "lambdarank_unbiased": True}):
        assert_same_predictions(
            make_xgboost("Ranker", **options).fit(X, y, qid=np.arange(len(y)) // 20), X, tolerance=2e-6
        )


@pytest.mark.parametrize("loss", ["RMSE", "Poisson"])
def test_catboost_imports_summed_models(loss):
    X, y = make_numeric_data(classes=0)
    summands = [make_catboost(CatBoostRegressor, loss_function=name).fit(X, y) for name in ("RMSE", loss)]
    for models in (summands, summands[1:] * 2):
        assert_same_predictions(sum_models(models, weights=[0.3, 0.7]), X, tolerance=1e-9)


@pytest.mark.parametrize("convert", [np.asarray, lambda X: pd.DataFrame(X, columns=list("abcde"))])
def test_catboost_imports_after_drop_unused_features(convert):
    X, y = make_numeric_data()
    estimator = make_catboost(ignored_features=[0, 2, 4]).fit(X := convert(X), y)
    estimator.drop_unused_features()
    for model in (boxwood.import_model(estimator), boxwood.import_model(estimator, X)):
        np.testing.assert_allclose(model.predict_proba(X), estimator.predict_proba(X), atol=1e-9)


def test_lightgbm_imports_file_without_end_of_trees(tmp_path):
    X, y = make_numeric_data(classes=0)
    estimator = make_lightgbm("Regressor").fit(X, y)
    trees = estimator.booster_.model_to_string().partition("end of trees")[0]
    assert_same_predictions(estimator, X, import_content(tmp_path, trees + "\nfeature importances:\nColumn_0=3\n"))
    with pytest.raises(boxwood.InputError, match="truncated"):
        import_content(tmp_path, trees)

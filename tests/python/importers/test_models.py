"""Black boxes, boxwood's own model file, and corrupt files of every format."""

import json
import pickle
import re
import threading
from types import SimpleNamespace

import boxwood
import numpy as np
import pandas as pd
import polars as pl
import pytest
from boxwood import _core
from boxwood._api.model import to_model
from boxwood._data.tables import to_table
from catboost import CatBoostClassifier, Pool
from lightgbm import LGBMClassifier
from model_cases import assert_same_predictions, make_mixed_data, make_numeric_data
from onnx_writer import to_onnx
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

X, Y = make_numeric_data(classes=3)
FRAME = pd.DataFrame(X, columns=list("abcde"))


def wrap_model(model, rows=X, task=None):
    return to_model(model, rows, to_table(rows), task)


@pytest.mark.parametrize(
    ("function", "task", "expected", "expected_notice"),
    [
        (lambda X: np.where(X[:, 0] > 0, "yes", "no"), None, None, "classes, such as no, yes"),
        (lambda X: list(X[:, 0] > 0), None, None, "classes, such as false, true"),
        (lambda X: pd.Series(X[:, 1]).astype(int), None, None, "7 classes"),
        (lambda X: X[:, 1], "regression", None, ""),
        (lambda X: X[:, :1], None, X[:, 0], "regression target"),
        (lambda X: np.eye(2)[(X[:, 0] > 0) * 1] * 0.8 + 0.1, None, X[:, 0] > 0, "probabilities"),
        (lambda X: 1 / (1 + np.exp(-X[:, 0])), "classification", X[:, 0] > 0, ""),
    ],
)
def test_black_box_infers_output_type(function, task, expected, expected_notice, caplog):
    np.testing.assert_array_equal(
        wrap_model(function, task=task).predict(X), function(X) if expected is None else expected
    )
    assert expected_notice in caplog.text
    assert bool(expected_notice) == bool(caplog.text)


@pytest.mark.parametrize("convert", [pd.DataFrame, lambda frame: pl.DataFrame(frame.to_dict("list"))])
def test_black_box_receives_batches_in_input_type_on_calling_thread(convert):
    rows = convert(pd.DataFrame({"n": [1, 2] * 20_000, "word": ["x", "y"] * 20_000}))
    calls = []

    def function(batch):
        calls.append((len(batch), type(batch), list(batch.dtypes), threading.get_ident()))
        return batch["word"]

    assert list(wrap_model(function, rows).predict(rows, threads=2)) == list(rows["word"])
    assert all(
        call[0] < 20_000 and call[1:] == (type(rows), list(rows.dtypes), threading.get_ident()) for call in calls
    )


def test_black_box_maps_unseen_label_to_no_class():
    model = wrap_model(lambda X: np.where(X[:, 0] > 100, "far", np.where(X[:, 0] > 0, "b", "a")))
    rows = np.zeros((3, 5))
    rows[:, 0] = [-1, 1, 1000]
    assert list(model._core.predict(to_table(rows), 1)) == [0, 1, -1]


@pytest.mark.parametrize(
    ("model", "message", "cause"),
    [
        (lambda X: 1 / 0, "raised ZeroDivisionError", ZeroDivisionError),
        (ensemble.RandomForestClassifier(), "not fitted", NotFittedError),
        (make_pipeline(StandardScaler(), XGBClassifier()), "not fitted", NotFittedError),
        (LinearRegression().fit(X, X[:, :2]), "2 outputs", None),
        (ensemble.RandomForestClassifier(2).fit(X, X[:, :2] > 0), "2 outputs", None),
        (lambda X: X[:, :3], "3 outputs", None),
        (lambda X: X[1:, 0], "one prediction per row", None),
        (lambda X: None, "one prediction per row", None),
        (lambda X: np.where(X[:, 0] > 0, np.nan, 1), "NaN", None),
        (lambda X: ["a" if row[0] > 0 else None for row in X], "None", None),
        (SimpleNamespace(classes_=[0, 1], predict=lambda X: X[:, 0]), "not among its classes_", None),
        (LogisticRegression, "fitted instance", None),
        (3, "not a model", None),
    ],
)
def test_as_model_rejects_invalid_models(model, message, cause):
    with pytest.raises(boxwood.InputError, match=message) as caught:
        wrap_model(model)
    assert cause is None or isinstance(caught.value.__cause__, cause)


@pytest.mark.parametrize(("raised", "caught"), [(KeyboardInterrupt, KeyboardInterrupt), (KeyError, boxwood.InputError)])
def test_black_box_exception_propagates_through_core(raised, caught):
    def function(rows):
        if len(rows) == 1:
            raise raised
        return rows[:, 0]

    model = wrap_model(function)
    with pytest.raises(caught):
        model.predict(X[:1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("final", [LogisticRegression(), ensemble.RandomForestClassifier(3)])
def test_as_model_converts_between_arrays_and_frames(final, caplog):
    by_position = make_pipeline(StandardScaler(), final).fit(X, Y)
    np.testing.assert_array_equal(wrap_model(by_position, FRAME).predict(FRAME), by_position.predict(X))
    by_name = make_pipeline(make_column_transformer((StandardScaler(), ["c", "a"])), final).fit(FRAME, Y)
    for rows in (X, FRAME.iloc[:, ::-1].assign(extra="word")):
        np.testing.assert_array_equal(wrap_model(by_name, rows).predict(rows), by_name.predict(FRAME))
    assert ("black-box" in repr(wrap_model(by_name, X))) == isinstance(final, LogisticRegression)
    assert not caplog.text


def test_as_model_falls_back_when_import_check_fails(caplog):
    forest = ensemble.RandomForestRegressor(2).fit(X, Y)
    forest.predict = lambda rows: rows[:, 0]
    np.testing.assert_array_equal(wrap_model(forest).predict(X), X[:, 0])
    assert "different predictions" in caplog.text


def test_import_rejects_conflicting_options():
    forest = ensemble.RandomForestClassifier(2).fit(X, Y)
    with pytest.raises(boxwood.OptionError, match="task"):
        wrap_model(forest, task="regression")
    for options in ({"classes": ["a", "b"]}, {"classes": ["a", "a", "b"]}, {"rounds": 1}):
        with pytest.raises(boxwood.OptionError):
            boxwood.import_model(forest, **options)
    with pytest.raises(boxwood.InputError, match="cannot be saved"):
        pickle.dumps(wrap_model(forest.predict))


@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.HistGradientBoostingClassifier(max_iter=5),
        XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1),
        LGBMClassifier(n_estimators=5, zero_as_missing=True, n_jobs=1, verbose=-1),
        make_pipeline(make_column_transformer(("passthrough", [0, 2])), ensemble.RandomForestClassifier(3)),
        make_pipeline(make_column_transformer(("passthrough", [2])), ensemble.AdaBoostRegressor(n_estimators=4)),
    ],
)
def test_save_and_pickle_round_trip_exactly(estimator, tmp_path):
    rows, y = make_mixed_data()
    model = boxwood.import_model(estimator.fit(rows, y))
    model.save(path := tmp_path / "model.json")
    (tmp_path / "sorted.json").write_text(json.dumps(json.loads(path.read_text()), sort_keys=True, indent=1))
    for copy in (boxwood.load(path), boxwood.import_model(tmp_path / "sorted.json"), pickle.loads(pickle.dumps(model))):
        assert copy._core.to_bytes() == path.read_bytes()
        np.testing.assert_array_equal(copy._core.scores(to_table(rows), 1), model._core.scores(to_table(rows), 1))
        assert_same_predictions(estimator, rows, copy, missing=False, tolerance=1e-6)


def serialize_all_formats(directory):
    rows, y = make_mixed_data(row_count=120)
    xgboost = XGBClassifier(n_estimators=2, max_depth=3, enable_categorical=True, n_jobs=1).fit(rows, y)
    lightgbm = LGBMClassifier(n_estimators=2, min_data_per_group=1, zero_as_missing=True, n_jobs=1, verbose=-1)
    text = lightgbm.fit(rows, y).booster_.model_to_string()
    string_rows = rows.astype({"colour": object, "floor": int}).fillna({"colour": "none"})
    catboost = CatBoostClassifier(2, depth=3, one_hot_max_size=9, verbose=False, allow_writing_files=False)
    catboost.fit(pool := Pool(string_rows, y, cat_features=[1])).save_model(
        str(directory / "model"), format="json", pool=pool
    )
    document = json.loads((directory / "model").read_text())
    document["model_info"] = {"params": {"loss_function": {"type": "Logloss"}}}
    forest = make_pipeline(StandardScaler(), ensemble.RandomForestClassifier(2, max_depth=2)).fit(X, Y)
    return [
        boxwood.import_model(xgboost)._core.to_bytes().strip(),
        bytes(xgboost.get_booster().save_raw("json")),
        bytes(xgboost.get_booster().save_raw("ubj")),
        re.sub(r"\[\w+: .*\]\n", "", text).encode(),
        json.dumps(document).encode(),
        to_onnx(forest, X[:1].astype(np.float32)).SerializeToString(),
    ]


def test_corrupt_file_raises_or_loads_usable_model(tmp_path):
    random = np.random.default_rng(0)
    numerals = [b"-1", b"0", b"1", b"7", b"2147483647", b"-2147483648", b"1e999", b"1e30", b"0.5", b"[]", b"NaN"]
    for content in serialize_all_formats(tmp_path):
        for end in range(0, len(content) - 80, 37):
            try:
                _core.model_from_bytes(content[:end], "it", _core.ImportOptions())
            except boxwood.InputError:
                continue
            assert content.startswith(b"tree")  # a LightGBM file is valid without its parameters section
            assert b"end of trees" in content[:end]
        spans = [match.span() for match in re.finditer(rb"-?\d[\d.E-]*", content)]
        for trial in range(600):
            begin, end = (
                spans[random.integers(len(spans))] if trial % 2 else random.integers(len(content)) + np.arange(2)
            )
            damaged = content[:begin] + (numerals[trial % 11] if trial % 2 else random.bytes(1)) + content[end:]
            try:
                model = _core.model_from_bytes(damaged, "it", _core.ImportOptions())
            except boxwood.InputError:
                continue
            table = _core.Table()
            for feature in model.schema.features:
                table.add(feature, np.array([0, np.nan] * 8) if feature.levels else np.full(16, np.nan))
            assert len(model.predict(table, 1)) == 16
            _core.model_from_bytes(model.to_bytes(), "it", _core.ImportOptions())


@pytest.mark.parametrize(
    "content",
    [b"{i\x01a" * 100_000, b'{"a":' * 100_000, b"{i\x01a[$Z#L\x7f" + b"\xff" * 7, b"\x08" + b"\xff" * 99],
    ids=range(4),
)
def test_import_rejects_unbounded_depth_and_size(content):
    with pytest.raises(boxwood.InputError):
        _core.model_from_bytes(content, "it", _core.ImportOptions())

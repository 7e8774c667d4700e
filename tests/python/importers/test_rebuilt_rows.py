"""A black box receives rows in the user's original types, and rules are correct for the original values."""

import decimal

import boxwood
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from boxwood import _core
from boxwood._data.tables import make_rebuilder, to_table
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

IDENTIFIERS = [1234567890123456701, 1234567890123456702, -1234567890123456703, -1234567890123456704, 7]

# Each makes a table of one integer column, and reads that column back.
INTEGER_TABLES = {
    "numpy": (lambda values: np.array(values)[:, None], lambda X: X[:, 0].tolist()),
    "lists": (lambda values: [[value] for value in values], lambda X: [row[0] for row in X]),
    "dicts": (lambda values: [{"id": value} for value in values], lambda X: [row["id"] for row in X]),
    "pandas": (lambda values: pd.DataFrame({"id": values}), lambda X: X["id"].tolist()),
    "nullable": (lambda values: pd.DataFrame({"id": values}, dtype="Int64"), lambda X: X["id"].tolist()),
    "objects": (lambda values: pd.DataFrame({"id": values}, dtype=object), lambda X: X["id"].tolist()),
    "pandas arrow": (lambda values: pd.DataFrame({"id": values}, dtype="int64[pyarrow]"), lambda X: X["id"].tolist()),
    "decimals": (lambda values: pd.DataFrame({"id": list(map(decimal.Decimal, values))}), lambda X: X["id"].tolist()),
    "polars": (lambda values: pl.DataFrame({"id": values}), lambda X: X["id"].to_list()),
    "polars decimal": (lambda values: pl.DataFrame({"id": values}).cast(pl.Decimal(38, 0)), lambda X: list(X["id"])),
    "arrow": (lambda values: pa.table({"id": values}), lambda X: X["id"].to_pylist()),
    "arrow decimal": (lambda values: pa.table({"id": pa.array(values, pa.decimal128(38))}), lambda X: X[0].to_pylist()),
    "arrow runs": (lambda values: pa.table({"id": pc.run_end_encode(pa.array(values))}), lambda X: X[0].to_pylist()),
}


@pytest.mark.parametrize("kind", INTEGER_TABLES)
def test_rules_distinguish_large_integers(kind):
    make_table, read_column = INTEGER_TABLES[kind]
    values = np.random.default_rng(0).choice(IDENTIFIERS, 200).tolist()
    seen = set()

    def predict(X):
        seen.update(column := read_column(X))
        return np.array([value in IDENTIFIERS[1:3] for value in column])

    rules = boxwood.extract(predict, make_table(values), threads=1)
    assert set(filter(pd.notna, seen)) == set(IDENTIFIERS)
    new = [*IDENTIFIERS, 1234567890123456705]
    assert rules.predict(make_table(new)).tolist() == [False, True, True, False, False, False]
    assert rules.predict(make_table([IDENTIFIERS[1]])).tolist() == [True]


@pytest.mark.parametrize("kind", INTEGER_TABLES)
def test_distinct_large_integers_stay_numeric_and_round_trip(kind):
    make_table, read_column = INTEGER_TABLES[kind]
    values = np.random.default_rng(0).integers(16 * 10**17, 17 * 10**17, 100).tolist()
    table = to_table(X := make_table(values))
    assert table.feature(0).kind == _core.FeatureKind.number
    assert read_column(make_rebuilder(X)(table)) == values


def test_predict_rejects_float_matching_several_large_levels():
    X = pd.DataFrame({"id": IDENTIFIERS * 20})
    rules = boxwood.extract(lambda rows: rows["id"] == IDENTIFIERS[1], X, threads=1)
    with pytest.raises(boxwood.InputError, match=r"column 'id' .* float64"):
        rules.predict(X.astype(float))


def test_evaluate_keeps_large_integers():
    X = pd.DataFrame({"id": IDENTIFIERS * 20})
    learner = make_pipeline(OneHotEncoder(), LogisticRegression(C=100))
    summary = boxwood.evaluate(learner, X, X["id"] == IDENTIFIERS[1], folds=2, threads=1).summary
    assert summary["model_accuracy"] == summary["rule_accuracy"] == 1


def test_extract_passes_keys_of_later_dicts_to_model():
    rows = [{"a": index % 7} | ({"flag": "on"} if index % 3 == 1 else {}) for index in range(120)]
    model = make_pipeline(DictVectorizer(), LogisticRegression()).fit(rows, ["flag" in row for row in rows])
    assert boxwood.extract(model, rows, threads=1).predict(rows).tolist() == ["flag" in row for row in rows]


@pytest.mark.parametrize("fitted_order", [[0, 1, 2], [2, 0, 1]])
@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1], [1, 2, 0]])
def test_integer_column_labels_are_matched_by_label(fitted_order, order):
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (200, 3)))
    y = (X[0] > 4).to_numpy()
    rules = boxwood.extract(lambda rows: rows[0] > 4, X[fitted_order], test=X[order], threads=1)
    assert rules.summary["fidelity"] == 1
    assert (rules.predict(X[order]) == y).all()
    assert boxwood.score(rules, X[order], y).summary["rule_accuracy"] == 1
    assert [entry["answer"] for entry in boxwood.explain(rules, None, X[order][:9]).to_dicts()] == y[:9].tolist()
    assert (boxwood.TreeClassifier().fit(X[fitted_order], y).predict(X[order]) == y).all()


@pytest.mark.parametrize("steps", [10, 100])
@pytest.mark.parametrize("source", ["function", "forest", "dimlp", "paths", "skope", "brutedl"])
def test_float32_thresholds_hold_for_values_and_decimals(source, steps):
    decimals = pd.DataFrame({"rate": np.arange(20 * (steps + 1)) % (steps + 1) / steps})
    X = decimals.astype("float32")
    for threshold in np.array([0.1, 0.2, 0.3, 0.6, 0.7, 0.8]) + (0.5 if steps == 10 else -0.5) / steps:
        y = (decimals["rate"] > threshold).to_numpy()
        if source == "function":
            rules = boxwood.extract(lambda rows, threshold=threshold: rows["rate"] > threshold, X, threads=1)
        elif source in ("forest", "dimlp", "paths"):
            forest = RandomForestClassifier(1, bootstrap=False, random_state=0).fit(X, y)
            rules = boxwood.extract(forest, X, method=source.replace("forest", "compact"), threads=1)
        else:
            learners = {
                "skope": boxwood.SkopeRulesClassifier(2),
                "brutedl": boxwood.BruteDLClassifier(max_depth=1),
            }
            rules = learners[source].fit(X, y).rules_
        assert (rules.predict(decimals) == rules.predict(X)).all(), rules
        assert source == "brutedl" or (rules.predict(X) == y).all(), rules


@pytest.mark.parametrize("criterion", ["short", "fidex"])
def test_float32_explanations_hold_for_values_and_decimals(criterion):
    decimals = pd.DataFrame({"rate": np.arange(220) % 11 / 10})
    X = decimals.astype("float32")
    for threshold in np.arange(1, 9) / 10 + 0.05:
        explanation = boxwood.explain(
            lambda rows, threshold=threshold: rows["rate"] > threshold, X, 0, criterion=criterion, threads=1
        )
        rules = boxwood.RuleSet.from_text(f"if {explanation.to_frame()['if'][0]} then low\notherwise high")
        expected = np.where(decimals["rate"] > threshold, "high", "low")
        assert (rules.predict(decimals) == expected).all()
        assert (rules.predict(X) == expected).all()


def test_run_end_encoded_columns_are_rebuilt():
    columns = {"text": ["a", "a", None, "b"], "number": [1.5, 1.5, 2.0, None], "flag": [True, True, False, False]}
    X = pa.table({name: pc.run_end_encode(pa.array(values * 30)) for name, values in columns.items()})
    rebuilt = make_rebuilder(X)(to_table(X))
    assert (rebuilt.schema, rebuilt.to_pydict()) == (X.schema, X.to_pydict())
    rules = boxwood.extract(lambda rows: np.array(rows["flag"].to_pylist()), X, threads=1)
    assert rules.predict(X).tolist() == columns["flag"] * 30


def blank_first_row(X):
    table, blanked = to_table(X), _core.Table()
    for index, feature in enumerate(table.features):
        blanked.add(feature, np.append(np.nan, table.column(index)[1:]))
    return make_rebuilder(X)(blanked)


def test_rebuild_uses_native_missing_values():
    X = pd.DataFrame({"i": [1, 2], "f": [0.5, 1], "b": [True, False], "s": ["a", "b"], "c": pd.Categorical(["a", "b"])})
    X["d"], X["t"] = pd.to_datetime(["2020-01-01", "2020-01-02"]), pd.to_timedelta([1, 2], "s")
    for frame in (pa.table(X), pl.from_pandas(X)):
        rebuilt = pa.table(blank_first_row(frame)).to_pylist()
        assert rebuilt == [dict.fromkeys(X), pa.table(frame).to_pylist()[1]]
    X["o"] = X["s"].astype(object)
    pd.testing.assert_frame_equal(blank_first_row(X), X[1:].reindex([0, 1]))
    pd.testing.assert_frame_equal(blank_first_row(X.convert_dtypes()), X.convert_dtypes()[1:].reindex([0, 1]))
    assert pd.isna(blank_first_row(np.array([["a"], ["b"]]))).tolist() == [[True], [False]]


@pytest.mark.parametrize("command", ["extract", "explain", "score", "test rows"])
def test_rebuild_check_rejects_changed_predictions(command):
    clean = pd.DataFrame({"code": pd.Series(["1", "2", "x"] * 500, dtype=object)})
    X = clean.copy()
    X.loc[777, "code"] = 1  # converts to the same level as "1", but the model distinguishes them

    def predict(rows):
        return np.array([value == "1" for value in rows["code"]])

    calls = {
        "extract": lambda: boxwood.extract(predict, X),
        "explain": lambda: boxwood.explain(predict, X, 0),
        "score": lambda: boxwood.score(boxwood.extract(predict, clean), X, model=predict),
        "test rows": lambda: boxwood.extract(predict, clean, test=X),
    }
    with pytest.raises(boxwood.InputError, match=r"predicts differently for row \d+ .* column 'code'"):
        calls[command]()


def test_rebuild_check_rejects_model_that_reads_index():
    X = pd.DataFrame({"a": np.arange(100.0)}, index=np.arange(100) + 1000)
    with pytest.raises(boxwood.InputError, match="the index"):
        boxwood.extract(lambda rows: rows.index > 1050, X)


def test_pandas_category_order_is_preserved():
    levels = ["tiny", "small", "medium", "large", "huge", "giant"]
    X = pd.DataFrame({"size": pd.Categorical(levels * 900, levels, ordered=True)})  # too many for slow networks
    y = X["size"] >= "large"
    pipeline = make_pipeline(make_column_transformer((OrdinalEncoder(), ["size"])), RandomForestClassifier(5))
    expected = {"size >= large", "size <= medium"}
    for rules in (boxwood.RuleSetClassifier().fit(X, y).rules_, boxwood.extract(pipeline.fit(X, y), X)):
        assert rules.to_frame()["if"][0] in expected
    for learner in ("forest", "ruleset", pipeline):
        assert set(boxwood.evaluate(learner, X, y, folds=2).activations()["if"]) <= expected
    assert boxwood.explain(pipeline, X, 4).to_frame()["if"][0] in expected
    assert (boxwood.extract(pipeline, X, method="dimlp").predict(X) == y).all()

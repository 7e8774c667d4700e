"""Inputs that an export must read as `predict` does, or reject."""

import contextlib
import csv
import io
import json
import sqlite3
import unicodedata
from functools import partial

import boxwood
import duckdb
import numpy as np
import pandas as pd
import pytest
from cli_runner import run_boxwood
from export_cases import CASES, make_rule_set
from export_runners import Case, run_c, run_cpp, run_java
from external_tools import start_postgresql
from lightgbm import LGBMClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier


def query_sqlite(rows, statement):
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        rows.to_sql("data", connection, index=False)
        return [row[0] for row in connection.execute(statement)]


def query_duckdb(rows, statement):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.from_df(rows).create("data")
        return [row[0] for row in connection.execute(statement).fetchall()]


def predict_file(subject, path, *options):
    subject.save(saved := path.with_suffix(".json"))
    return [
        row["prediction"] for row in csv.DictReader(io.StringIO(run_boxwood("predict", saved, path, *options).stdout))
    ]


def test_predict_matches_levels_across_unicode_normal_forms():
    characters = [
        character for character in map(chr, range(0xC0, 0xD7A4)) if character.isalpha() and not character.isupper()
    ]
    levels = [character for character in characters if unicodedata.is_normalized("NFC", character)]
    levels = [character for character in levels if not unicodedata.is_normalized("NFD", character)]
    levels = [f"{index}{character}" for index, character in enumerate(levels)]
    decomposed = [unicodedata.normalize("NFD", level) for level in levels]
    assert len(levels) > 11_000
    for known, values in ((levels, decomposed), (decomposed, levels)):
        rules = make_rule_set([([("x", "in", known)], "known")], "unseen")
        assert set(rules.predict(pd.DataFrame({"x": values}))) == {"known"}


def test_imported_model_normalizes_levels_only_in_files(tmp_path):
    X = pd.DataFrame({"work": [" shop", " farm", "No", "none", "other"] * 20})
    pipeline = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier(random_state=0))
    model = boxwood.import_model(pipeline.fit(X, [*"abcde"] * 20), X)
    rows = pd.DataFrame({"id": range(4), "work": ["shop", " FARM", "no", "None"]})
    assert model.predict(rows).tolist() == pipeline.predict(rows[["work"]]).tolist() != [*"abcd"]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows.to_parquet(tmp_path / "rows.parquet")
    assert predict_file(model, tmp_path / "rows.csv") == predict_file(model, tmp_path / "rows.parquet") == [*"abcd"]
    assert model.predict(boxwood.read_table(tmp_path / "rows.csv")).tolist()[:3] == [*"abc"]


def test_missing_markers_match_across_inputs_unless_overridden(tmp_path):
    rules = boxwood.RuleSet.from_text("if region is missing then none\nif region = EU then near\notherwise far")
    rows = pd.DataFrame({"id": range(4), "region": ["NA", "", "eu", "SA"]})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows.to_parquet(tmp_path / "rows.parquet")
    expected = ["none", "none", "near", "far"]
    assert rules.predict(rows).tolist() == expected
    assert predict_file(rules, tmp_path / "rows.csv") == predict_file(rules, tmp_path / "rows.parquet") == expected
    assert predict_file(rules, tmp_path / "rows.csv", "--missing", "?") == ["far", "none", "near", "far"]


@pytest.mark.parametrize(("dialect", "query"), [("sqlite", query_sqlite), ("duckdb", query_duckdb)])
@pytest.mark.parametrize("text", ["abc", "1,200", "12 kg"])
def test_sql_rejects_non_numeric_text(dialect, query, text):
    statement = boxwood.RuleSet.from_text("if income < 2000 then low\notherwise high").export("sql", dialect=dialect)
    with pytest.raises((sqlite3.Error, duckdb.Error), match=f"income.* is not a number: {text}"):
        query(pd.DataFrame({"income": ["5", text]}), statement)


def test_sqlite_reads_microseconds_and_rejects_other_date_formats():
    statement = boxwood.RuleSet.from_text("if day < 2024-02-01 then early\notherwise late").export("sql")
    days = ["2024-01-31 23:59:59.999900", "2024-02-01T00:30:00.5+01:00", "2024-02-01", "NA"]
    assert query_sqlite(pd.DataFrame({"day": days}), statement) == ["early", "early", "late", "late"]
    with pytest.raises(sqlite3.Error, match=r"is not an ISO date: 31\.01\.2024"):
        query_sqlite(pd.DataFrame({"day": ["31.01.2024"]}), statement)


def test_sql_requires_names_for_case_colliding_columns(tmp_path):
    rules = boxwood.RuleSet.from_text("if Age > 5 and age < 5 then yes\notherwise no")
    for dialect in ("sqlite", "duckdb", "spark"):
        with pytest.raises(boxwood.OptionError, match=r"'Age' and 'age' differ only in letter case.*--columns"):
            rules.export("sql", dialect=dialect)
    statement = rules.export("sql", dialect="duckdb", columns={"age": "age_1"})
    assert query_duckdb(pd.DataFrame({"Age": [9, 9, 1], "age": [1, 9, 1]}), statement) == ["yes", "no", "no"]
    rules.save(path := tmp_path / "rules.json")
    assert (
        run_boxwood("export", path, "--to", "sql", "--dialect", "duckdb", "--columns", "age=age_1").stdout == statement
    )
    with pytest.raises(boxwood.OptionError, match="'aeg', which is not a feature"):
        rules.export("sql", columns={"aeg": "age_1"})


def test_sql_requires_unit_for_integer_durations():
    X = pd.DataFrame({"wait": pd.to_timedelta([60, 7200] * 30, unit="s")})
    rules = boxwood.extract(lambda rows: np.where(rows.wait > pd.Timedelta(hours=1), "long", "short"), X, threads=1)
    assert query_sqlite(pd.DataFrame({"wait": [60.0, 7200.0]}), rules.export("sql")) == ["short", "long"]
    milliseconds = pd.DataFrame({"wait": [60_000, 7_200_000]})
    assert query_sqlite(milliseconds, rules.export("sql", duration_unit="ms")) == ["short", "long"]
    with pytest.raises(sqlite3.Error, match="--duration-unit"):
        query_sqlite(milliseconds, rules.export("sql"))
    with pytest.raises(boxwood.OptionError, match="none is tested"):
        make_rule_set([([("x", ">", 0)], "a")], "b").export("sql", duration_unit="s")


def test_postgresql_converts_column_types_like_clients():
    rules = boxwood.RuleSet.from_text(
        'if rate >= 0.35 and wait > 3600 and grade in {"2"} and zip in {"01234"} and kind = Own then yes\notherwise no'
    )
    table = "CREATE TABLE data (rate real, wait interval, grade numeric(4, 2), zip integer, kind char(8));"
    row = "INSERT INTO data VALUES (0.35, '2 hours', 2, 1234, 'Own');"
    with start_postgresql() as psql:
        assert psql(table + row + rules.export("sql", dialect="postgresql")).splitlines()[1].startswith("yes,1,")


def test_java_export_respects_class_file_limits(tmp_path):
    levels = [f"postcode {index}" for index in range(40_000)]
    long_level = "ü" * 40_000
    in_set = make_rule_set([([("x", "in", levels)], 1), ([("x", "in", [long_level])], 2)], 0)
    columns = [f"c{index}" for index in range(9000)]
    wide = make_rule_set([([(name, ">", 0) for name in columns], 1)], 0)
    (tmp_path / "wide.java").write_text(wide.export("java", name="wide"))  # compiled, but too wide for the driver
    rows = pd.DataFrame({"x": ["postcode 0", " POSTCODE 39999", "postcode", long_level, None]})
    results = run_java({"in_set": Case(in_set, rows)}, tmp_path)
    assert [rule for _, rule in results["in_set"]] == [1, 1, 0, 2, 0]
    assert (tmp_path / "wide.class").exists()


def make_many_class_model(path, class_count, tree_count, **combination):
    """Return a model of stumps whose leaves have a nonzero value for every class."""
    random = np.random.default_rng(0)
    tree = boxwood.TreeClassifier(max_depth=1).fit(pd.DataFrame({"x": [0.0, 1.0, 2.0]}), ["a", "b", "c"])
    tree.model_.save(path)
    document = json.loads(path.read_text())
    document["schema"]["classes"] = [f"class {index}" for index in range(class_count)]
    document["combination"] |= {"base": [0.0] * class_count} | combination
    leaves = random.dirichlet(np.ones(class_count), (tree_count, 2))
    document["trees"] = [document["trees"][0] | {"width": class_count, "leaves": pair.tolist()} for pair in leaves]
    path.write_text(json.dumps(document))
    return boxwood.load(path)


def test_java_export_supports_thousands_of_classes(tmp_path):
    class_count = 9000
    make_model = partial(make_many_class_model, tmp_path / "model.json", class_count)
    base = np.linspace(0, 1, class_count).tolist()
    models = {
        "tree": make_model(1),
        "forest": make_model(2),
        "boosting": make_model(2, aggregate="sum", link="softmax", base=base, single_precision=True),
    }
    rows = pd.DataFrame({"x": [0.0, 2.0]})
    results = run_java({name: Case(model, rows) for name, model in models.items()}, tmp_path)
    for name, model in models.items():
        predictions, probabilities = zip(*results[name], strict=True)
        assert list(predictions) == model.predict(rows).tolist()
        np.testing.assert_allclose(probabilities, model.predict_proba(rows), rtol=1e-12)


def test_monitor_excludes_rows_without_prediction():
    case = CASES["required_text"]()
    statement = f"SELECT decided FROM ({case.predictor.export('sql-monitor')})"
    assert query_sqlite(case.rows, statement) == [1, 0, 0, 2]


def test_monitor_computes_periods_in_utc():
    rules = boxwood.RuleSet.from_text("if x > 0 then yes\notherwise no")
    table = "SET TimeZone = 'Asia/Tokyo'; CREATE TABLE data (x float8, day timestamptz);"
    table += "INSERT INTO data VALUES (1, '2024-01-31 23:00:00+00');"
    export = partial(rules.export, "sql-monitor", by="day", period="month")
    assert query_sqlite(pd.DataFrame({"x": [1], "day": ["2024-02-01 08:00:00+09:00"]}), export())[0] == "2024-01"
    with duckdb.connect(config={"threads": 1}) as connection:
        assert connection.execute(table + export(dialect="duckdb")).fetchone()[0] == "2024-01"
    with start_postgresql() as psql:
        assert psql(table + export(dialect="postgresql")).splitlines()[1].startswith("2024-01,")


def test_save_keeps_levels_that_affect_predictions(tmp_path):
    X = pd.DataFrame({"smoker": ["No"] * 50 + ["Yes"] * 50 + ["no", "None"]})
    tree = boxwood.TreeClassifier(max_depth=1).fit(X, X.smoker == "No")
    boxwood.extract(tree, X, method="paths").save(tmp_path / "rules.json")
    assert boxwood.load(tmp_path / "rules.json").predict(X).tolist() == (X.smoker == "No").tolist()


def test_import_model_infers_durations_from_table(tmp_path):
    seconds = pd.DataFrame({"wait": [60.0, 7200.0] * 30})
    LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1).fit(seconds, [0, 1] * 30).booster_.save_model(
        tmp_path / "model.txt"
    )
    model = boxwood.import_model(
        tmp_path / "model.txt", pd.DataFrame({"wait": pd.to_timedelta(seconds.wait, unit="s")})
    )
    assert query_sqlite(pd.DataFrame({"wait": [60_000, 7_200_000]}), model.export("sql", duration_unit="ms")) == [0, 1]


@pytest.mark.parametrize("run_export", [run_c, run_cpp, run_java])
def test_code_matches_numeric_levels_with_trailing_zeros(tmp_path, run_export):
    rules = make_rule_set([([("x", "in", ["2", "10", "0.5", "007"])], 1), ([("x", "not in", ["0", "-3"])], 2)], 0)
    values = ["2.00", "10.000", "0.50", "100.0", "1.0", "2.01", "5.0", "7.0", "0.00", "-3.00", "3.00", ".", None]
    rows = pd.DataFrame({"x": values})
    expected = [1, 1, 1, 2, 2, 2, 2, 2, 0, 0, 2, 2, 0]
    assert rules.predict(rows).tolist() == expected
    assert [rule for _, rule in run_export({"zeros": Case(rules, rows)}, tmp_path)["zeros"]] == expected


def test_rule_text_preserves_duration_type():
    X = pd.DataFrame({"wait": pd.to_timedelta(np.arange(100) % 10, "h")})
    rules = boxwood.extract(boxwood.TreeClassifier().fit(X, np.arange(100) % 10 > 4), X, method="paths")
    text = rules.export("text")
    assert "duration wait\n" in text
    statement = boxwood.RuleSet.from_text(text).export("sql", duration_unit="us")
    assert query_sqlite(pd.DataFrame({"wait": [3600 * 10**6, 9 * 3600 * 10**6]}), statement) == [False, True]

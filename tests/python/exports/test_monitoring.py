"""Rules over time: ids, seeds, differences, the latest rows, periods, and counting inside a database."""

import contextlib
import io
import json
import os
import sqlite3

import boxwood
import duckdb
import numpy as np
import pandas as pd
import pytest
from applicants import fit_credit_model, make_applicants
from cli_runner import run_boxwood
from external_tools import start_postgresql, start_spark_session
from reference_rules import evaluate_conditions
from sklearn.ensemble import RandomForestClassifier

DIALECTS = ["spark"] if os.environ.get("BOXWOOD_SPARK") else ["sqlite", "duckdb", "postgresql"]
OLD = "if debt > 80 and income < 40 then 1\nif grade = poor and debt > 60 then 1\nif income < 12 then 1\notherwise 0"
NEW = "if debt > 97 then 1\nif grade = poor and debt > 62 then 1\nif income < 40 and debt > 80 then 1\nelse 0"


@pytest.fixture(scope="module")
def dated_rows():
    X, y = make_applicants(1500)
    random = np.random.default_rng(0)
    days = pd.Timestamp("2023-10-01") + pd.to_timedelta(random.integers(0, 200, len(X)), "D")
    return X.astype({"grade": str, "sex": str}).assign(day=days, weight=random.integers(1, 5, len(X)), bad=y)


def get_rule_ids(rules):
    return [rule["id"] for rule in rules.to_dict()["rules"]]


def test_rule_id_depends_only_on_content():
    old, new = get_rule_ids(boxwood.RuleSet.from_text(OLD)), get_rule_ids(boxwood.RuleSet.from_text(NEW))
    assert old[0] == new[2]
    assert len({*old, *new}) == 5
    assert get_rule_ids(boxwood.RuleSet.from_text("if debt > 80 and income < 40 then 0\notherwise 1")) != old[:1]


def test_flagged_rows_are_stable_across_seeds():
    model, X, _, test, _ = fit_credit_model()
    first, second = (boxwood.extract(model, X, flag_rate=0.1, seed=seed).predict(test) == 1 for seed in (0, 1))
    assert (first & second).sum() / (first | second).sum() > 0.8


def test_recurrence_counts_seeds_with_similar_rule():
    model, X, *_ = fit_credit_model()
    options = {"threshold": 0.3, "test_share": 0, "price": 0.0005}
    rules = boxwood.extract(model, X, seeds=2, **options)
    assert get_rule_ids(rules) == get_rule_ids(boxwood.extract(model, X, **options))
    other_masks = [
        evaluate_conditions(rule["if"], X) for rule in boxwood.extract(model, X, seed=1, **options).to_dict()["rules"]
    ]
    for rule in rules.to_dict()["rules"]:
        covered = evaluate_conditions(rule["if"], X)
        overlap = max((covered & other_mask).sum() / (covered | other_mask).sum() for other_mask in other_masks)
        assert rule["recurs"] == 1 if overlap < 0.7 else overlap < 0.95 or rule["recurs"] == 2
    assert "found with 2 of 2 seeds" in str(rules)


def test_diff_reports_changed_rules_and_predictions(dated_rows, tmp_path):
    (tmp_path / "old.txt").write_text(OLD)
    (tmp_path / "new.txt").write_text(NEW)
    dated_rows.to_csv(tmp_path / "data.csv", index=False)
    old, new = boxwood.RuleSet.from_text(OLD), boxwood.RuleSet.from_text(NEW)
    changed = old.predict(dated_rows) != new.predict(dated_rows)
    result = boxwood.diff(old, new, dated_rows, sample_weight="weight")
    assert result.summary == {
        "rows": 1500,
        "rows_changed": changed.sum(),
        "share_changed": pytest.approx(np.average(changed, weights=dated_rows.weight)),
        **dict.fromkeys(["kept", "changed", "removed", "added"], 1),
    }
    rows = sorted(row for change in result.to_dict()["answers"] for row in change["rows"])
    assert rows == list(np.flatnonzero(changed) + 1)
    files = [tmp_path / name for name in ("old.txt", "new.txt", "data.csv")]
    assert json.loads(run_boxwood("diff", *files, "--weight", "weight", "--json").stdout) == result.to_dict()
    assert "The prediction is the same on all 1,500 rows" in str(boxwood.diff(old, old, dated_rows))


def test_model_hash_is_independent_of_file_and_rows(tmp_path):
    X, y = make_applicants(300)
    X = X[["debt", "income"]]

    def get_model_hash(model, rows=X):
        return boxwood.extract(model, rows, max_rules=1).to_dict()["made"]["model_hash"]

    hashes = set()
    for model in [
        boxwood.BoostingClassifier(n_estimators=5),
        *(RandomForestClassifier(3, random_state=seed) for seed in (0, 1)),
    ]:
        boxwood.import_model(model.fit(X, y)).save(tmp_path / "model.json")
        assert get_model_hash(model) == get_model_hash(tmp_path / "model.json", X[:100])
        hashes.add(get_model_hash(model))
    assert len(hashes) == 3


def test_extract_holds_out_latest_rows(dated_rows):
    features = dated_rows[["debt", "income"]]
    rules = boxwood.extract(lambda rows: rows.debt > rows.income, features, test_latest=dated_rows.day, max_rules=2)
    first_day = rules.summary["test_period"].split()[2]
    latest = dated_rows[dated_rows.day >= first_day]
    assert rules.summary["rows"] == len(latest) == pytest.approx(300, abs=15)
    assert rules.summary["fidelity"] == pytest.approx(np.mean(rules.predict(latest) == (latest.debt > latest.income)))


@pytest.mark.parametrize(("period", "frequency"), [("year", "Y"), ("quarter", "Q"), ("month", "M")])
def test_score_groups_by_period(dated_rows, period, frequency):
    rules = boxwood.RuleSet.from_text(OLD)
    segments = boxwood.score(
        rules, dated_rows, dated_rows.bad, by="day", period=period, sample_weight="weight"
    ).to_dict()
    groups = dated_rows.groupby(dated_rows.day.dt.to_period(frequency))
    for segment, (name, rows) in zip(segments["segments"], groups, strict=True):
        assert (segment["value"].replace("-Q", "Q"), segment["rows"]) == (str(name), len(rows))
        is_correct = rules.predict(rows).astype(int) == rows.bad
        assert segment["rule_accuracy"] == pytest.approx(np.average(is_correct, weights=rows.weight))


def run_query(dialect, statement, rows, directory):
    if dialect == "spark":
        rows.to_parquet(directory / "data.parquet", coerce_timestamps="us")
        with start_spark_session(directory) as spark:
            spark.read.parquet(str(directory / "data.parquet")).createTempView("data")
            return pd.DataFrame(row.asDict() for row in spark.sql(statement).collect())
    if dialect == "sqlite":
        with contextlib.closing(sqlite3.connect(":memory:")) as connection:
            rows.to_sql("data", connection, index=False)
            return pd.read_sql(statement, connection)
    if dialect == "duckdb":
        with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
            return connection.register("data", rows).sql(statement).df()
    with start_postgresql() as psql:
        script = "CREATE TABLE data (debt int, income int, grade text, sex text, day date, weight int, bad float8);\n"
        script += f"COPY data FROM STDIN (FORMAT csv);\n{rows.to_csv(index=False, header=False)}\\.\n"
        return pd.read_csv(io.StringIO(psql(script + statement)))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_monitor_computes_coverage_and_hit_rate(dated_rows, dialect, tmp_path):
    model, X, *_ = fit_credit_model()
    rules = boxwood.extract(model, X, threshold=0.3, max_rules=3)
    rows = dated_rows.assign(bad=dated_rows.bad.where(dated_rows.index % 7 > 0))  # some outcomes are not known yet
    statement = rules.export("sql-monitor", dialect=dialect, target="bad", by="day", period="quarter", weight="weight")
    counted = run_query(dialect, statement, rows, tmp_path)
    assert len(counted) == 3 * 4
    for line in counted.itertuples():
        segment = rows[rows.day.dt.to_period("Q") == line.segment.replace("-", "")]
        decided = rules.deciding_rule(segment) == line.rule
        covered = evaluate_conditions(rules.to_dict()["rules"][line.rule - 1]["if"], segment) if line.rule else decided
        known = segment[covered].dropna()
        assert (line.covered, line.decided) == (covered.sum(), decided.sum())
        assert line.coverage == pytest.approx(np.average(covered, weights=segment.weight))
        hit_rate = np.average(known.bad, weights=known.weight) if len(known) else np.nan
        assert line.hit_rate == pytest.approx(hit_rate, nan_ok=True)

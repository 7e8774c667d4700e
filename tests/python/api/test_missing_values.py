"""Missing values in columns that had none during extraction."""

import pickle

import boxwood
import numpy as np
import pandas as pd
import pytest
from cli_runner import run_boxwood
from lightgbm import LGBMClassifier
from sklearn.ensemble import GradientBoostingClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

RULES = """
if late >= 2 and paid < 4000 then decline
if job in {cook, "sr."} and opened < 2020-01-01 and member = true then decline
otherwise approve
"""


def make_accounts(row_count=1500):
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"late": random.integers(0, 4, row_count), "paid": random.integers(0, 5000, row_count)}, dtype=float
    )
    return X, ((X.late > 1) & (X.paid < 4000)).astype(int)


@pytest.mark.parametrize(
    "estimator",
    [
        LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1),
        XGBClassifier(n_estimators=30, n_jobs=1),
        make_pipeline(SimpleImputer(strategy="median"), GradientBoostingClassifier(n_estimators=20)),
        make_pipeline(SimpleImputer(strategy="constant", fill_value=3), LGBMClassifier(verbose=-1, n_jobs=1)),
    ],
)
@pytest.mark.parametrize("column", ["late", "paid"])
def test_missing_value_follows_model(estimator, column):
    X, y = make_accounts()
    model = estimator.fit(X, y)
    rules = boxwood.extract(model, X)
    rows = X.assign(**{column: np.nan})
    condition_count = sum(len(rule["if"]) for rule in rules.to_dict()["rules"])
    assert "or missing" not in str(rules)
    for copy in (rules, pickle.loads(pickle.dumps(rules)), boxwood.RuleSet.from_text(str(rules))):
        assert np.mean(copy.predict(rows) == model.predict(rows)) > 0.99
        assert copy.n_conditions == condition_count


def test_missing_value_follows_regression_model():
    X, _ = make_accounts()
    model = make_pipeline(SimpleImputer(), RandomForestRegressor(5, random_state=0)).fit(X, X.paid)
    rules = boxwood.extract(model, X)
    assert rules.predict(X.assign(paid=np.nan)) == pytest.approx(X.paid.mean(), rel=0.2)


def test_missing_category_follows_black_box():
    X = pd.DataFrame({"job": np.random.default_rng(0).choice(["clerk", "cook", "nurse"], 300)})
    rules = boxwood.extract(lambda rows: np.where(rows.job.fillna("cook") == "cook", "high", "low"), X)
    assert rules.predict(pd.DataFrame({"job": [None, "nurse"]})).tolist() == ["high", "low"]


@pytest.mark.parametrize("estimator", [LogisticRegression(), GradientBoostingClassifier(n_estimators=10)])
def test_row_that_model_rejects_gets_no_prediction(estimator, tmp_path):
    X, y = make_accounts()
    rules = boxwood.extract(estimator.fit(X, y), X, y)
    assert "\nMissing values: no prediction without late, paid\n" in str(rules)
    rows = pd.DataFrame({"late": [3, np.nan, 0], "paid": [100, 100, np.nan]})
    rules.save(tmp_path / "rules.json")
    assert rules.to_dict()["version"] == 2
    for copy in (rules, boxwood.load(tmp_path / "rules.json"), boxwood.RuleSet.from_text(str(rules))):
        assert copy.predict(rows).tolist() == [1, None, None]
        assert copy.deciding_rule(rows)[1:].tolist() == [-1, -1]
        assert np.isnan(copy.predict_proba(rows)).all(axis=1).tolist() == [False, True, True]
    assert rules.predict(X).dtype == y.dtype

    rows.assign(id=["a", "b", "c"]).to_csv(tmp_path / "rows.csv", index=False)
    output = run_boxwood("predict", tmp_path / "rules.json", tmp_path / "rows.csv").stdout
    assert [line.split(",")[0] for line in output.splitlines()[1:]] == ["1", "", ""]


def test_regression_row_that_model_rejects_gets_nan():
    X, _ = make_accounts()
    rules = boxwood.extract(LinearRegression().fit(X, X.paid), X)
    assert np.isnan(rules.predict(pd.DataFrame({"late": [np.nan, 1], "paid": [5, np.nan]}))).tolist() == [False, True]


def test_score_and_diff_handle_rows_without_prediction():
    lenient = boxwood.RuleSet.from_text("if paid < 4000 then decline\notherwise approve")
    strict = boxwood.RuleSet.from_text(f"{lenient.export('text')}Missing values: no prediction without paid")
    X, y = pd.DataFrame({"paid": [1, np.nan, 5000, 5000]}), ["decline", "approve", "approve", "decline"]
    summary = boxwood.score(strict, X, y).to_dict()["summary"]
    assert (summary["rows"], summary["rows_without_prediction"]) == (3, 1)
    assert summary["rule_accuracy"] == pytest.approx(2 / 3)
    with pytest.raises(boxwood.InputError, match=r"no row has a prediction.*'paid'"):
        boxwood.score(strict, X[1:2], y[1:2])
    (change,) = boxwood.diff(lenient, strict, X).to_dict()["answers"]
    assert (change["rows"], change["old"]["then"], change["new"]["then"]) == ([2], "approve", None)


def test_explain_rejects_row_without_prediction():
    rules = boxwood.RuleSet.from_text("if a > 1 then x\notherwise y\nMissing values: no prediction without a")
    with pytest.raises(boxwood.InputError, match="no prediction, because 'a' is missing"):
        boxwood.explain(rules, pd.DataFrame({"a": [2, np.nan]}), 1)


def test_substitutes_equal_filling_in_values():
    values = {"late": 3, "paid": 4000, "job": "sr.", "opened": pd.Timestamp("2019-01-01"), "member": True}
    line = 'Missing values: late counts as 3, paid counts as 4000, job counts as "sr.", opened counts as 2019-01-01, '
    rules = boxwood.RuleSet.from_text(f"{RULES}{line}member counts as true")
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "late": random.integers(0, 4, 500),
            "paid": random.integers(3000, 5000, 500),
            "job": random.choice(["cook", "nurse"], 500),
            "opened": pd.to_datetime(random.choice(["2018-01-01", "2021-01-01"], 500)),
            "member": pd.array(random.random(500) < 0.5, "boolean"),
        }
    ).mask(random.random((500, 5)) < 0.3)
    expected = boxwood.RuleSet.from_text(RULES).predict(X.fillna(values)).tolist()
    for copy in (rules, pickle.loads(pickle.dumps(rules)), boxwood.RuleSet.from_text(str(rules))):
        assert copy.predict(X).tolist() == expected


def test_missing_values_line_survives_deleting_rule():
    rules = boxwood.RuleSet.from_text(
        "if a > 1 then x\notherwise y\nMissing values: b counts as 0; no prediction without c"
    )
    assert rules.predict(pd.DataFrame({"a": [2, np.nan]})).tolist() == ["x", "y"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("late counts as many", "'late' holds numbers, so a missing value cannot count as 'many'"),
        ("late counts as 1; no prediction without late", "'late' are specified twice"),
        ("late is 1", "expected 'counts'"),
    ],
)
def test_invalid_missing_values_line_is_rejected(line, message):
    with pytest.raises(boxwood.InputError, match=message):
        boxwood.RuleSet.from_text(f"{RULES}Missing values: {line}")


@pytest.mark.parametrize("model", [LogisticRegression(), GradientBoostingClassifier(n_estimators=5)])
def test_score_and_report_skip_the_rows_that_the_model_rejects(model, tmp_path):
    dask_frames = pytest.importorskip("dask.dataframe")
    X = pd.DataFrame({"amount": np.arange(200.0)})
    model.fit(X, X.amount > 100)
    rules = boxwood.extract(model, X)
    rows = X.where(X.amount % 2 == 1)
    for table in (rows, dask_frames.from_pandas(rows, 2)):
        summary = boxwood.score(rules, table, model=model).summary
        assert (summary["rows"], summary["fidelity"]) == (100, 1)
    rules.report(tmp_path / "report.html", rows=rows, model=model)

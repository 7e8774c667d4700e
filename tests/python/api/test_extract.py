"""`boxwood.extract` apart from the search: inputs, metrics, serialization, errors and the command line."""

import json
import multiprocessing
import pickle
import signal
import subprocess
import sys
import time

import boxwood
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cli_runner import run_boxwood
from reference_rules import evaluate_conditions
from repository_paths import LOANS_CSV, SAVED_DIRECTORY
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def make_loans(row_count, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": random.integers(10, 120, row_count),
            "debt": random.uniform(0, 1, row_count).round(2),
            "home": random.choice(["rent", "own", "family"], row_count),
        }
    )
    risk = 3 * X.debt - X.income / 40 + (X.home == "rent") + random.normal(0, 0.3, row_count)
    return X, pd.Series(np.where(risk > 0.8, "default", "repaid"), name="outcome")


@pytest.fixture(scope="module")
def loans():
    X, y = make_loans(600)
    preprocessor = make_column_transformer((OneHotEncoder(), ["home"]), remainder=StandardScaler())
    model = make_pipeline(preprocessor, LogisticRegression()).fit(X, y)
    return model, X, y, boxwood.extract(model, X, y)


@pytest.fixture
def loans_file(tmp_path):
    X, y = make_loans(400)
    X.assign(outcome=y).to_csv(tmp_path / "loans.csv", index=False)
    return tmp_path / "loans.csv"


def test_summary_metrics_match_scikit_learn(loans):
    model, X, y, _ = loans
    test_X, test_y = make_loans(300, seed=1)
    rules = boxwood.extract(model, X, y, test=(test_X, test_y))
    summary, actual, expected = rules.summary, rules.predict(test_X), model.predict(test_X)
    assert summary["rows"] == 300
    assert summary["fidelity"] == np.mean(actual == expected) > 0.9
    assert summary["constant_fidelity"] == pd.Series(expected).value_counts(normalize=True).max()
    assert summary["rule_accuracy"] == np.mean(actual == test_y)
    assert summary["model_accuracy"] == model.score(test_X, test_y)
    precision, recall, _, _ = precision_recall_fscore_support(expected, actual, average=None)
    assert [(entry["precision"], entry["recall"]) for entry in summary["classes"]] == list(
        zip(precision, recall, strict=True)
    )
    frame = rules.to_frame("pandas")
    assert list(frame.decided) == [np.sum(rules.deciding_rule(test_X) == number) for number in frame.rule]


def test_regression_summary_reports_r_squared():
    X = np.random.default_rng(0).normal(size=(700, 3))
    y = X[:, 0] * 2 + X[:, 1]
    model = GradientBoostingRegressor(random_state=0).fit(X[:500], y[:500])
    rules = boxwood.extract(model, X[:500], test=(X[500:], y[500:]))
    assert rules.summary["fidelity"] == pytest.approx(r2_score(model.predict(X[500:]), rules.predict(X[500:])))
    assert rules.summary["rule_accuracy"] == pytest.approx(r2_score(y[500:], rules.predict(X[500:])))
    with pytest.raises(boxwood.OptionError, match="no class probabilities"):
        rules.predict_proba(X)


def test_extract_holds_out_test_rows_and_reports_it(loans):
    model, X, _, rules = loans
    assert (rules.summary["rows"], rules.to_dict()["on_search_rows"]["rows"]) == (120, 480)
    assert "On 120 test rows, held out before the search" in str(rules)
    assert "too high if it was trained on these rows" in str(rules)
    assert "none was held out" in str(boxwood.extract(model, X, test_share=0))


def test_extract_is_independent_of_table_type():
    X, _ = make_loans(500)
    results, table_types = [], set()

    def model(rows):
        table_types.add(type(rows))
        return (np.asarray(rows["debt"]) > 0.6) & (np.asarray(rows["home"]) == "rent")

    for table in [X, pl.from_pandas(X), pa.Table.from_pandas(X)]:
        table_types.clear()
        rules = boxwood.extract(model, table)
        assert table_types == {type(table)}
        np.testing.assert_array_equal(rules.predict(table), model(table))
        results.append(rules.to_frame("pandas")["if"][0])
    assert results == ["home = rent and debt > 0.6"] * 3


def test_predict_preserves_label_dtype():
    X = np.random.default_rng(0).normal(size=(300, 2))
    for labels in [np.array([7, -3], np.int16), np.array([True, False]), np.array(["no", "yes"])]:
        model = RandomForestClassifier(5, random_state=0).fit(X, labels[(X[:, 0] > 0).astype(int)])
        rules = boxwood.extract(model, X)
        assert rules.predict(X).dtype == model.predict(X).dtype
        np.testing.assert_array_equal(rules.classes_[rules.predict_proba(X).argmax(1)], rules.predict(X))
        np.testing.assert_allclose(rules.predict_proba(X).sum(1), 1)


def test_extract_groups_one_hot_columns():
    random = np.random.default_rng(0)
    categorical = pd.DataFrame(
        {"colour": random.choice(["red", "blue", "green", "grey", "pink"], 900), "x": random.random(900)}
    )
    X = pd.get_dummies(categorical)

    def model(rows):
        assert (rows.filter(like="colour").sum(axis=1) == 1).all()
        return (rows.colour_red | rows.colour_blue) & (rows.x > 0.3)

    rules = boxwood.extract(model, X)
    assert "colour in {blue, red} and x > 0.3" in str(rules)
    np.testing.assert_array_equal(rules.predict(X), model(X))
    np.testing.assert_array_equal(rules.predict(categorical), model(X))
    assert "colour_red = true" in str(boxwood.extract(lambda rows: rows.colour_red, X, one_hot=False))
    renamed = X.set_axis(["x", "a", "b", "c", "d", "e"], axis=1)
    assert "hue = b" in str(boxwood.extract(lambda rows: rows.b, renamed, one_hot={"hue": list("abcde")}))


def test_predict_matches_columns_by_name(loans):
    _, X, _, rules = loans
    np.testing.assert_array_equal(rules.predict(X[["home", "debt", "income"]].assign(extra="?")), rules.predict(X))
    with pytest.raises(boxwood.InputError, match="no column 'debt'"):
        rules.predict(X.rename(columns={"debt": "Debts"}))


def test_predict_logs_new_missing_values_and_unseen_levels(loans, caplog):
    _, X, _, rules = loans
    rules.predict(X.assign(debt=X.debt.mask(X.index < 3), home=X.home.mask(X.index < 5, "boat")))
    assert "'debt' is missing in 3 rows" in caplog.text
    assert "such as 'boat', in 5 rows" in caplog.text


def test_save_and_pickle_round_trip(loans, tmp_path):
    _, X, _, rules = loans
    rules.save(tmp_path / "rules.json")
    for copy in [boxwood.load(tmp_path / "rules.json"), pickle.loads(pickle.dumps(rules))]:
        assert str(copy) == str(rules)
        assert copy.to_dict() == rules.to_dict()
        np.testing.assert_array_equal(copy.predict_proba(X), rules.predict_proba(X))


def assert_contains(actual, expected):
    """Assert equality, except that a dict in `actual` may have additional keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_contains(*pair)
    else:
        assert actual == expected


def test_load_reads_version_1_rule_file():
    """The fixture file must never be regenerated."""
    saved = SAVED_DIRECTORY / "rules-v1.json"
    document, rules = json.loads(saved.read_text()), boxwood.load(saved)
    actual = rules.to_dict()
    for key in document.keys() - {"overview", "schema"}:  # from which saving removes private values
        assert_contains(actual[key], document[key])
    assert [feature["name"] for feature in actual["schema"]["features"]] == [
        feature["name"] for feature in document["schema"]["features"]
    ]
    X = pd.read_csv(LOANS_CSV)
    masks = [evaluate_conditions(rule["if"], X) for rule in document["rules"]]
    expected = np.select(masks, [rule["then"] for rule in document["rules"]], document["otherwise"])
    np.testing.assert_array_equal(rules.predict(X), expected)


def test_edited_rule_file_drops_stale_metrics(loans, tmp_path):
    document = loans[3].to_dict()
    document["rules"][0]["if"] = [{"feature": "income", "op": "<", "value": 1}]
    (tmp_path / "rules.json").write_text(json.dumps(document))
    edited = boxwood.load(tmp_path / "rules.json")
    assert "income < 1" in str(edited)
    assert "fidelity" not in edited.summary


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fidelity": 95}, "such as 0.95"),
        ({"max_rules": 0}, "max_rules is 0; expected an integer >= 1"),
        ({"max_rules": -1}, "max_rules is -1"),
        ({"price": 0.01, "max_rules": 3}, "price sets the size"),
        ({"form": "lists"}, "'set' or 'list'"),
        ({"method": "compat"}, "did you mean 'compact'"),
        ({"otherwise": "repayd"}, "did you mean 'repaid'"),
        ({"min_support": 10**6}, "at most the number of training rows, 480"),
        ({"test_share": 1}, "test_share is 1; expected a number >= 0 and < 1"),
        ({"time_limit": 0}, "time_limit is 0; expected a number > 0"),
        ({"threads": 0}, "threads is 0"),
        ({"y": ["repaid"]}, "the target has 1 row"),
    ],
)
def test_extract_rejects_invalid_options(loans, options, message):
    with pytest.raises(boxwood.Error, match=message):
        boxwood.extract(loans[0], loans[1], **options)


def test_model_exception_is_chained_as_cause(loans):
    calls = []

    def model(rows):
        calls.append(len(rows))
        if len(calls) > 3:
            raise ZeroDivisionError("broken inside")
        return rows.debt > 0.5

    with pytest.raises(boxwood.InputError, match="broken inside") as caught:
        boxwood.extract(model, loans[1])
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def extract_in_child(queue):
    queue.put(len(boxwood.extract(lambda X: X[:, 0] > 0.5, np.random.default_rng(0).random((500, 2)), threads=2)))


def test_extract_uses_threads_in_forked_child(loans):
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=extract_in_child, args=(queue,), daemon=True)
    child.start()
    assert queue.get(timeout=60) == 1


def test_extract_reports_progress_and_stops_on_sigint():
    script = """
import numpy as np, boxwood
X = np.random.default_rng(0).normal(size=(20000, 12))
try:
    boxwood.extract(lambda X: X.sum(axis=1) > 0, X, max_rules=5000, max_rule_length=None)
except KeyboardInterrupt:
    print("interrupted")
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        assert any("so far" in line for line in child.stderr)
        time.sleep(0.1)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=30)[0] == "interrupted\n"


def test_command_line_trains_extracts_saves_and_predicts(loans_file, tmp_path):
    rules_path, model_path = tmp_path / "rules.json", tmp_path / "model.json"
    text = run_boxwood(
        "extract", loans_file, "--target", "outcome", "-o", rules_path, "--save-model", model_path
    ).stdout
    for phrase in ["a random forest of 100 trees", "precision", "a constant prediction", "Accuracy: rules", "--price"]:
        assert phrase in text
    summary = json.loads(run_boxwood("extract", loans_file, "--target", "outcome", "--json").stdout)["summary"]
    assert summary == boxwood.load(rules_path).summary
    assert summary["fidelity"] > 0.85
    assert min(summary["rule_accuracy"], summary["model_accuracy"]) > 0.75

    X = pd.read_csv(loans_file)
    rules = boxwood.load(rules_path)
    deciding = [str(number or "otherwise") for number in rules.deciding_rule(X)]
    lines = [f"{label},{number}" for label, number in zip(rules.predict(X), deciding, strict=True)]
    assert run_boxwood("predict", rules_path, loans_file).stdout.splitlines() == ["prediction,rule", *lines]
    assert run_boxwood("predict", model_path, loans_file).stdout.split() == [
        "prediction",
        *boxwood.load(model_path).predict(X),
    ]

    document = json.loads(
        run_boxwood("extract", loans_file, "--model", model_path, "--test", loans_file, "--json").stdout
    )
    assert document["summary"]["fidelity"] > 0.85
    assert document["summary"]["model_accuracy"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "outcom"], "did you mean 'outcome'"),
        ([], "--target"),
        (["--target", "outcome", "--max-rules", "-2"], "non-negative integer"),
        (["--target", "outcome", "--task", "regression"], "outcome"),
        (["--target", "outcome", "--test", "absent.csv"], "there is no file"),
        (["--target", "outcome", "--save-model", "no/such/folder/model.json"], "there is no directory"),
    ],
)
def test_invalid_input_preserves_existing_output(loans_file, tmp_path, arguments, message):
    (tmp_path / "rules.json").write_text("precious")
    assert message in run_boxwood("extract", loans_file, "-o", tmp_path / "rules.json", *arguments, status=2).stderr
    assert (tmp_path / "rules.json").read_text() == "precious"


def test_output_path_cannot_overwrite_input(loans_file):
    before = loans_file.read_bytes()
    assert (
        "would replace" in run_boxwood("extract", loans_file, "--target", "outcome", "-o", loans_file, status=2).stderr
    )
    assert loans_file.read_bytes() == before

"""No output contains a value that occurs in only a few rows."""

import json
import pickle

import boxwood
import numpy as np
import pandas as pd
import pytest
from cli_runner import run_boxwood
from repository_paths import SAVED_DIRECTORY
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

EXPORT_TARGETS = ["text", "markdown", "csv", "sql", "sql-monitor", "python", "c", "cpp", "java", "html"]
TEXT_COLUMNS = ["job", "note", "grade", "region"]


def make_marked_table(row_count=600):
    """Row 7 has a marker in each column, and a label that only its markers explain."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "job": random.choice(["clerk", "cook", "nurse"], row_count).astype(object),
            "note": [f"MARKER note {index}" for index in range(row_count)],
            "grade": random.choice(["a", "b", "c"], row_count).astype(object),
            "region": random.choice(["north", "south"], row_count).astype(object),
            "amount": random.integers(0, 100, row_count).astype(float),
            "born": pd.Timestamp("1980-01-01") + pd.to_timedelta(random.integers(0, 7000, row_count), unit="D"),
        }
    )
    X.loc[7] = ["MARKER job", "MARKER note", "MARKER grade", "MARKER region", 987654.321, pd.Timestamp("1931-05-17")]
    y = (X.job == "cook") & (X.amount > 30) | (X.grade == "c") & (X.born > "1990") | (X.index == 7)
    return X, y.astype(int)


def assert_no_marker(rules, directory):
    rules.save(directory / "rules.json")
    document = json.loads((directory / "rules.json").read_text())
    del document["fingerprint"], document["made"]["model_hash"]
    outputs = {"file": json.dumps(document), "print": str(rules), "notebook": rules._repr_html_()}
    outputs |= {target: rules.export(target) for target in EXPORT_TARGETS}
    for name, text in outputs.items():
        assert "MARKER" not in text, name
        assert "987654." not in text, name
        assert "1931-" not in text, name
    assert b"MARKER" not in pickle.dumps(rules)


@pytest.mark.parametrize("options", [{}, {"exclude": "note", "groups": "region"}, {"price": 1e-5, "min_support": 1}])
def test_pipeline_rules_contain_no_marker(options, tmp_path):
    X, y = make_marked_table()
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), TEXT_COLUMNS), ("passthrough", ["amount"])
    )
    model = make_pipeline(encoder, RandomForestClassifier(10, bootstrap=False, random_state=0)).fit(X, y)
    assert_no_marker(boxwood.extract(model, X, y, test_share=0, **options), tmp_path)


def test_black_box_rules_contain_no_marker(tmp_path):
    X, _ = make_marked_table()
    X["grade"] = pd.Categorical(X.grade, ["MARKER grade", "a", "b", "c"], ordered=True)

    def predict(rows):
        return ((rows.grade == "c") & (rows.born > "1990") | rows.job.isin(["cook", "MARKER job"])).astype(int)

    rules = boxwood.extract(predict, X, test_share=0)
    assert_no_marker(rules, tmp_path)
    assert np.mean(rules.predict(X) == predict(X)) > 0.99


def test_one_hot_rules_contain_no_marker(tmp_path):
    X, y = make_marked_table()
    X = pd.get_dummies(X[["job", "grade", "amount"]])
    model = RandomForestClassifier(10, random_state=0).fit(X, y)
    rules = boxwood.extract(model, X, test_share=0)
    assert_no_marker(rules, tmp_path)
    decided_counts = [rule["search"]["decided"] for rule in rules.to_dict()["rules"]]
    assert decided_counts == np.bincount(rules.deciding_rule(X), minlength=len(rules) + 1)[1:].tolist()


def test_command_line_outputs_contain_no_marker(tmp_path):
    X, y = make_marked_table()
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    outputs = ["-o", tmp_path / "rules.json", "--report", tmp_path / "report.html"]
    result = run_boxwood("extract", tmp_path / "rows.csv", "--target", "y", "--categorical", "note", *outputs)
    assert "MARKER" not in result.stdout + (tmp_path / "report.html").read_text()
    assert_no_marker(boxwood.load(tmp_path / "rules.json"), tmp_path)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_histograms_have_no_count_below_five(is_weighted):
    random = np.random.default_rng(1)
    X = pd.DataFrame(
        {"a": np.r_[random.integers(0, 10, 295), 12, 12, 14, 14, 20], "b": random.exponential(size=300).round(1)}
    )
    weights = np.r_[np.ones(299), 50] if is_weighted else None
    rules = boxwood.extract(lambda rows: (rows.a + rows.b > 6) * 1, X, sample_weight=weights, test_share=0)
    for profile in rules.to_dict()["overview"]["features"]:
        values = X.iloc[:, profile["feature"]]
        row_counts = np.histogram(values, [-np.inf, *profile["edges"][1:-1], np.inf])[0]
        is_small = row_counts < 5
        assert is_small.any()
        assert not np.array(profile["search_rows"][:-1])[is_small].any()
        assert not np.array(profile["reported"][:-1])[is_small].any()
        assert any(profile["search_rows"])


@pytest.mark.parametrize("position", range(5))
def test_ranges_of_ordered_category_hold_no_marker(position, tmp_path):
    order = ["a", "b", "c", "d"]
    grades = np.random.default_rng(0).choice(order, 300).tolist()
    order.insert(position, "MARKER")
    X = pd.DataFrame({"grade": pd.Categorical([*grades, "MARKER"], order, ordered=True)})

    def predict(rows):
        return (rows.grade.cat.codes >= 2).astype(int)

    rules = boxwood.extract(predict, X, test_share=0)
    assert_no_marker(rules, tmp_path)
    assert rules.predict(X).tolist() == predict(X).tolist()


def test_saving_version_1_file_removes_private_levels(tmp_path):
    """The file is from version 0.1.0; its rules need no marker, but its schema and its groups have them."""
    source = SAVED_DIRECTORY / "rules-with-private-levels-v1.json"
    assert "MARKER" in source.read_text()
    X, _ = make_marked_table()
    rules = boxwood.load(source)
    assert_no_marker(rules, tmp_path)
    saved = boxwood.load(tmp_path / "rules.json")
    assert saved.predict(X).tolist() == rules.predict(X).tolist()
    assert saved.summary["fidelity"] == json.loads(source.read_text())["summary"]["fidelity"]


@pytest.mark.parametrize("within", ["all", "data"])
@pytest.mark.parametrize("encoded", [["job"], ["job", "note"]])
def test_counterexamples_name_no_identifier(encoded, within, tmp_path):
    X = pd.DataFrame({"job": ["clerk", "cook"] * 50, "note": [f"MARKER {index}" for index in range(100)]})
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), encoded))
    model = make_pipeline(encoder, RandomForestClassifier(20, random_state=0)).fit(X, X.job == "cook")
    proof = boxwood.prove("if job = cook then false", model, X, within=within)
    proof.report(tmp_path / "proof.html")
    assert proof[0].counterexample == {"job": "cook", "note": "(unseen)"}
    assert "MARKER" not in str(proof) + (tmp_path / "proof.html").read_text()


def test_score_omits_groups_with_few_rows():
    X = pd.DataFrame({"amount": range(20), "job": ["clerk"] * 15 + ["MARKER"] * 4 + [None]})
    rules = boxwood.RuleSet.from_text("if amount > 5 then high\notherwise low")
    score = boxwood.score(rules, X, by="job")
    assert [segment["value"] for segment in score.to_dict()["segments"]] == ["clerk"]
    assert "MARKER" not in str(score)

"""Parsing and editing of rules, and `boxwood.score`."""

import json

import boxwood
import numpy as np
import pandas as pd
import pytest
from cli_runner import run_boxwood
from export_cases import make_mixed_data
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, precision_score, r2_score, recall_score, root_mean_squared_error

RULE_TEXT = """\
# From the credit committee.
if age > 60 and home in {rent, boat} then high
if (30 < age <= 60 or missing) and home != "O'Neil" then high
if age > 200 then low
if age > 70 and home = rent then low
otherwise low
"""


@pytest.fixture(scope="module")
def data():
    X, score = make_mixed_data()
    return X, np.where(score > 3.2, "high", np.where(score > 1, "low", "lowest"))


def compute_rule_masks(X):
    """Return the row mask of each rule in RULE_TEXT, computed with pandas."""
    middle = (X.age > 30) & (X.age <= 60) | X.age.isna()
    old = (X.age > 60) & X.home.isin(["rent", "boat"])
    return np.array(
        [old, middle & X.home.notna() & (X.home != "O'Neil"), X.age > 200, (X.age > 70) & (X.home == "rent")]
    )


@pytest.mark.parametrize(
    "reformat",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: (
            text.replace("<=", "≤").replace("!=", "≠").replace('"O', "“O").replace('l"', "l”").replace(" ", "\xa0")
        ),
        lambda text: (
            text.replace("if ", "7. IF\t").replace(" and ", "\n  AND ").replace(" > ", ">").replace(" = ", "==")
        ),
        lambda text: text.replace("if ", "1) if ").replace("otherwise", "else"),
    ],
)
def test_load_parses_text_formatting_variants(data, reformat, tmp_path):
    X, _ = data
    (tmp_path / "rules.txt").write_bytes(reformat(RULE_TEXT).encode())
    expected = np.where(compute_rule_masks(X).any(axis=0), compute_rule_masks(X).argmax(axis=0) + 1, 0)
    np.testing.assert_array_equal(boxwood.load(tmp_path / "rules.txt").deciding_rule(X), expected)


def test_quoted_no_break_space_is_normalized_unless_escaped():
    rules = boxwood.RuleSet.from_text('if a = "x\xa0y" then 1\nif a = "x\\u00a0y" then 2\notherwise 0')
    for copy in (rules, boxwood.RuleSet.from_text(str(rules))):
        assert copy.predict(pd.DataFrame({"a": ["x y", "x\xa0y"]})).tolist() == [1, 2]


@pytest.mark.parametrize("name", ["Not", "NOT", "If", "else", "Otherwise"])
def test_keyword_class_name_round_trips(name):
    X = pd.DataFrame({"a": np.arange(100.0)})
    rules = boxwood.extract(lambda rows: np.where(rows.a > 50, name, "unauthentic"), X, threads=1)
    assert boxwood.RuleSet.from_text(str(rules)).predict(X.iloc[[0, 99]]).tolist() == ["unauthentic", name]


def test_contradictory_ordered_conditions_round_trip():
    rules = boxwood.RuleSet.from_text("order g {a, b, c}\nif g = c and g in {a, b} then 1\notherwise 0")
    assert boxwood.RuleSet.from_text(str(rules)).predict(pd.DataFrame({"g": [*"abc"]})).tolist() == [0, 0, 0]


def load_edited(rules, old, new, directory):
    rules.save(path := directory / "rules.json")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return boxwood.load(path)


@pytest.mark.parametrize(("true_label", "false_label"), [("true", "false"), ("1", "0")])
def test_load_preserves_renamed_classes(true_label, false_label, tmp_path):
    document = boxwood.RuleSet.from_text(f"if a > 1 then {true_label}\notherwise {false_label}").to_dict()
    document["schema"]["classes"] = ["good", "bad"]
    document["rules"][0]["then"], document["otherwise"] = "bad", "good"
    (tmp_path / "rules.json").write_text(json.dumps(document))
    assert boxwood.load(tmp_path / "rules.json").predict(pd.DataFrame({"a": [0, 2]})).tolist() == ["good", "bad"]


def test_load_rejects_duplicate_display_names(tmp_path):
    rules = boxwood.RuleSet.from_text("column a is age\nif age > 1 and b > 2 then x\notherwise y")
    with pytest.raises(boxwood.InputError, match="'a' and 'b' would both be shown as 'b'"):
        load_edited(rules, '"age"', '"b"', tmp_path)


def test_load_rejects_positional_column_used_twice(tmp_path):
    text = "columns by position 2\none-hot h {o, a = x0}\nif h = a and x1 > 2 then x\notherwise y"
    with pytest.raises(boxwood.InputError, match="'x1' has two uses"):
        load_edited(boxwood.RuleSet.from_text(text), '"x0"', '"x1"', tmp_path)


def test_edited_metadata_cannot_inject_rules_or_invalid_counts(tmp_path):
    X = pd.DataFrame({"a": np.arange(100.0)})
    rules = boxwood.extract(lambda rows: (rows.a > 50) + 0.5, X, task="regression", threads=1)
    injected = load_edited(rules, '"model": "', '"model": "x\\nif a > 0 then 9 #', tmp_path)
    assert boxwood.RuleSet.from_text(str(injected)).predict(X).tolist() == rules.predict(X).tolist()
    overflowed = load_edited(rules, '"squared_error":', '"squared_error":null,"was":', tmp_path)
    assert "RMSE inf" in str(overflowed)
    with pytest.raises(boxwood.InputError, match=r"a count is 1e\+30; expected an integer"):
        load_edited(rules, '"covered":', '"covered":1e30,"was":', tmp_path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_load_rejects_non_utf8_text(encoding, tmp_path):
    (tmp_path / "rules.txt").write_text("if größe > 1 then a\notherwise b", encoding)
    with pytest.raises(boxwood.InputError, match="save it as UTF-8"):
        boxwood.load(tmp_path / "rules.txt")


def test_edited_rule_text_drops_stale_metrics(data):
    X, _ = data
    printed = str(boxwood.extract(lambda rows: np.where(rows.age > 50, "old", "young"), X))
    assert "if age > 50 then old" in printed
    edited_rules = boxwood.RuleSet.from_text(printed.replace("age > 50", "age > 65"))
    np.testing.assert_array_equal(edited_rules.predict(X) == "old", X.age > 65)
    assert "fidelity" not in edited_rules.summary


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("if a > 1 then x\nif größe >> 2 then y\notherwise z", "line 2, column 11: expected a number"),
        ("if a > 1 then x\rif a > tall then y\rotherwise z", "line 2, column 8: 'tall' is neither"),
        ("if a > 1,5 then x\notherwise z", "line 1, column 9: .* decimal separator"),
        ("if a > 1 or b > 2 then x\notherwise z", "line 1, column 13: .* two rules"),
        ("if blood pressure > 1 then x\notherwise z", "line 1, column 10: .* double quotes"),
        ('if a = "open then x\notherwise z', "line 1, column 8: this quote is not closed"),
        ("if a > 1 then x\n", "line 1, column 16: expected 'otherwise'"),
        ("otherwise z\nif a > 1 then x", "line 2, column 1: nothing after 'otherwise'"),
        ("otherwise z\nSize: 0 rules\nif a > 1\n  then x", "line 3, column 1: nothing after 'otherwise'"),
        ("if a > 1 then x\nif a in {p, q} then y\notherwise z", "line 2, column 4: 'a' is a number or a date"),
        ("if a > 9999-12-31T23:00-05:00 then x\notherwise z", "line 1, column 4: .* outside the years"),
        ('column a is ""\notherwise z', "line 1, column 13: expected the name to show"),
        ("answers are numbers\notherwise many", "line 2, column 11: regression rules predict numbers"),
        ("if a > 1 then 2.5\nif a > 0 then 1.5x\notherwise 0.5", "line 2, column 15: regression rules predict numbers"),
    ],
)
def test_parse_errors_report_line_and_column(text, message):
    with pytest.raises(boxwood.InputError, match=message):
        boxwood.RuleSet.from_text(text)


def test_score_matches_scipy_and_scikit_learn(data):
    X, y = data
    rules = boxwood.RuleSet.from_text(RULE_TEXT)

    def model(rows):
        return np.where(rows.ratio > 0, "high", "low")

    score = boxwood.score(rules, X, y, model=model)
    predictions, deciding, table = rules.predict(X), rules.deciding_rule(X), score.to_frame("pandas").set_index("rule")
    assert table.covered.tolist() == [*compute_rule_masks(X).sum(axis=1), (deciding == 0).sum()]
    assert (score.summary["never_fire"], score.summary["never_decide"]) == ([3], [4])
    assert "Rules that never fire: 3\n" in str(score)
    for key, section, reference in [("accuracy", "against_target", y), ("fidelity", "against_model", model(X))]:
        for number in (1, 2, 0):
            is_correct = (predictions == reference)[deciding == number]
            interval = binomtest(int(is_correct.sum()), len(is_correct)).proportion_ci(method="wilson")
            assert table.decided[number] == len(is_correct)
            assert table.loc[number, [key, f"{key}_low", f"{key}_high"]].tolist() == pytest.approx(
                [is_correct.mean(), *interval]
            )
        assert table[f"{key}_alone"][4] == pytest.approx((reference == "low")[compute_rule_masks(X)[3]].mean())
        overall = score.to_dict()[section]
        labels = [entry["class"] for entry in overall["classes"]]
        assert labels == ["high", "low", "lowest"]
        assert overall["confusion"] == confusion_matrix(reference, predictions, labels=labels).tolist()
        for name, metric in [("precision", precision_score), ("recall", recall_score)]:
            expected = metric(reference, predictions, labels=labels, average=None, zero_division=np.nan)
            np.testing.assert_allclose(np.array([entry[name] for entry in overall["classes"]], float), expected)


def test_rmse_interval_has_95_percent_coverage():
    rules = boxwood.RuleSet.from_text("if a > 0 then 1.5\notherwise -1.5")
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.normal(size=500)})
    covering_count = 0
    for _ in range(400):
        y = rules.predict(X) + random.normal(0, 2, len(X))
        score = boxwood.score(rules, X, y, threads=1).to_dict()
        covering_count += score["against_target"]["error_low"] < 2 < score["against_target"]["error_high"]
    assert 0.92 < covering_count / 400 < 0.98
    assert score["against_target"]["error"] == pytest.approx(root_mean_squared_error(y, rules.predict(X)))
    assert score["summary"]["rule_accuracy"] == pytest.approx(r2_score(y, rules.predict(X)))


def test_commands_accept_rule_text(data, tmp_path):
    X, y = data
    rules, table, model = tmp_path / "rules.txt", tmp_path / "rows.csv", tmp_path / "model.json"
    rules.write_text("Rules for risk.\n" + RULE_TEXT)
    X.assign(risk=y).to_csv(table, index=False)
    tree = boxwood.TreeClassifier(max_depth=3).fit(X, y).model_
    tree.save(model)
    printed = run_boxwood("score", rules, table, "--model", model, "--json").stdout
    assert json.loads(printed) == boxwood.score(rules, X, y, model=tree).to_dict()
    predictions = [line.split(",")[0] for line in run_boxwood("predict", rules, table).stdout.split()[1:]]
    assert predictions == boxwood.load(rules).predict(X).tolist()
    rules.write_text(RULE_TEXT.replace("age", "aeg"))
    assert "did you mean 'age'" in run_boxwood("score", rules, table, status=2).stderr

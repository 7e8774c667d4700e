"""The reported metrics hold on rows that neither the model nor the search has seen."""

import re
from functools import cache

import boxwood
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from xgboost import XGBClassifier

TRAINING_ROW_COUNT = 2000


@cache
def fit_noisy_model(kind, column_count=10):
    """Return (model, X_train, y_train, X_new, y_new)."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(10000, column_count)).round(2)).add_prefix("x")
    y = (X.x0 + X.x1 + 1.5 * random.normal(size=len(X))).to_numpy()
    model = {
        "forest": RandomForestClassifier(random_state=0),
        "boosting": XGBClassifier(n_jobs=1),
        "linear": LogisticRegression(),
        "regression": RandomForestRegressor(20, random_state=0),
    }[kind]
    y = y if kind == "regression" else (y > 1.5).astype(int)
    count = TRAINING_ROW_COUNT
    return model.fit(X[:count], y[:count]), X[:count], y[:count], X[count:], y[count:]


@pytest.mark.parametrize("kind", ["forest", "boosting"])
def test_fidelity_from_training_rows_holds_on_new_rows(kind):
    model, X, y, new_rows, _ = fit_noisy_model(kind)
    rules = boxwood.extract(model, X, y, max_rules=4)
    summary = rules.summary
    actual = np.mean(rules.predict(new_rows) == model.predict(new_rows))
    assert summary["measured_on"] == "synthetic"
    assert summary["fidelity"] == pytest.approx(actual, abs=0.02)
    assert summary["memorized_rows"]["fidelity"] < actual - 0.04
    assert summary["model_accuracy"] is None
    assert "synthetic rows near them" in str(rules)
    assert boxwood.extract(model, X, max_rules=4).predict(new_rows).tolist() == rules.predict(new_rows).tolist()


def test_regression_fidelity_from_training_rows_holds_on_new_rows():
    model, X, y, new_rows, _ = fit_noisy_model("regression")
    rules = boxwood.extract(model, X, y, max_rules=6)
    assert rules.summary["fidelity"] == pytest.approx(
        r2_score(model.predict(new_rows), rules.predict(new_rows)), abs=0.05
    )


@pytest.mark.parametrize("kind", ["forest", "boosting"])
def test_flag_rate_from_training_rows_holds_on_new_rows(kind):
    model, X, _, new_rows, _ = fit_noisy_model(kind)
    (threshold,) = boxwood.extract(model, X, flag_rate=0.05, max_rules=1).to_dict()["decision"]["cuts"]
    assert 0.035 <= np.mean(model.predict_proba(new_rows)[:, 1] >= threshold) <= 0.065


@pytest.mark.parametrize("kind", ["forest", "boosting", "linear", "regression"])
def test_new_rows_are_measured_directly(kind):
    model, _, _, new_rows, new_y = fit_noisy_model(kind)
    summary = boxwood.extract(model, new_rows[:1500], new_y[:1500], max_rules=1).summary
    assert (summary["measured_on"], summary["rows"]) == ("set aside", 300)
    assert summary["model_accuracy"] is not None


def test_latest_rows_that_are_new_are_measured_directly():
    model, X, _, new_rows, _ = fit_noisy_model("forest")
    rows = pd.concat([X, new_rows[:500]])
    rules = boxwood.extract(model, rows, test_latest=np.arange(len(rows)), max_rules=1)
    assert rules.summary["measured_on"] == "latest"


def test_fidelity_with_noise_columns_is_at_least_constant_baseline():
    model, X, _, new_rows, _ = fit_noisy_model("forest", 300)
    expected = model.predict(new_rows)
    fidelity = np.mean(boxwood.extract(model, X).predict(new_rows) == expected)
    assert fidelity >= np.bincount(expected).max() / len(expected) - 0.002


@pytest.mark.parametrize("options", [{}, {"threshold": 0.1}, {"flag_rate": 0.2}, {"positive": 0, "threshold": 0.6}])
def test_predict_proba_estimates_model_probability(options):
    model, X, y, new_rows, _ = fit_noisy_model("linear")
    rules = boxwood.extract(model, X, y, max_rules=2, **options)
    deciding = rules.deciding_rule(new_rows)
    for number in np.unique(deciding):
        rows = new_rows[deciding == number]
        assert rules.predict_proba(rows)[0] == pytest.approx(model.predict_proba(rows).mean(axis=0), abs=0.04)


def test_rule_shows_agreement_on_covered_and_decided_rows():
    model, X, _, new_rows, _ = fit_noisy_model("linear")
    rules = boxwood.extract(model, X, test=new_rows)
    is_agreeing = rules.predict(new_rows) == model.predict(new_rows)
    deciding = rules.deciding_rule(new_rows)
    overlapped = rules.to_frame("pandas").query("0 < decided < covered")
    assert len(overlapped) > 0
    for rule in overlapped.itertuples():
        expected = is_agreeing[deciding == rule.rule].mean()
        assert rule.decided_agreement == pytest.approx(expected)
        assert f"agreement {rule.precision:.1%}; decides {rule.decided:,}, agreement " in str(rules)


@pytest.mark.parametrize("seed", range(3))
def test_no_rule_lowers_training_fidelity(seed):
    model, _, _, new_rows, _ = fit_noisy_model("boosting")
    X = new_rows[1000 * seed : 1000 * (seed + 1)]
    document = boxwood.extract(model, X, test_share=0, seed=seed).to_dict()
    expected = model.predict(X)
    operators = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}

    def count_agreeing(rules):
        masks = [
            np.all([operators[c["op"]](X[c["feature"]], c["value"]) for c in rule["if"]], axis=0) for rule in rules
        ]
        return np.sum(np.select(masks, [rule["then"] for rule in rules], document["otherwise"]) == expected)

    rules = document["rules"]
    assert max(count_agreeing(rules[:index] + rules[index + 1 :]) for index in range(len(rules))) <= count_agreeing(
        rules
    )


def test_accuracy_is_printed_with_majority_class_baseline():
    model, X, y, new_rows, new_y = fit_noisy_model("linear")
    rules = boxwood.extract(model, X, y, test=(new_rows, new_y), max_rules=1)
    expected = np.bincount(new_y).max() / len(new_y)
    assert rules.summary["constant_accuracy"] == pytest.approx(expected)
    assert f"majority class {expected:.1%}" in str(rules)


def test_weighted_coverage_is_printed_separately_from_row_count():
    model, X, y, _, _ = fit_noisy_model("linear")
    text = str(boxwood.extract(model, X, sample_weight=1 + 9 * y, max_rules=2))
    assert re.search(r"covers \d+ test rows, weighted coverage [\d.]+%, weighted agreement", text)
    assert not re.search(r"rows \([\d.]+%\)", text)
    assert "weighted rows" in text


def test_memorization_is_detected_for_a_function_that_returns_labels():
    random = np.random.default_rng(0)
    X, new_rows = random.normal(size=(1000, 4)), random.normal(size=(3000, 4))
    y = np.digitize(X[:, 0] + random.normal(size=1000), [-1, 0, 1])
    predict = RandomForestClassifier(30, random_state=0).fit(X, y).predict
    rules = boxwood.extract(predict, X, y, task="classification", max_rules=4)
    assert (rules.summary["measured_on"], rules.summary["model_accuracy"]) == ("synthetic", None)
    assert rules.summary["fidelity"] == pytest.approx(np.mean(rules.predict(new_rows) == predict(new_rows)), abs=0.04)
    rules = boxwood.extract(predict, new_rows[:1000], predict(new_rows[:1000]), task="classification", max_rules=4)
    assert rules.summary["model_accuracy"] == 1


def test_group_flag_rates_are_measured_on_the_synthetic_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 4))
    y = X[:, 0] + random.normal(size=1000) > 1.5
    model = RandomForestClassifier(30, random_state=0).fit(X, y)
    rules = boxwood.extract(model, X, y, flag_rate=0.05, groups=["everyone"] * 1000)
    assert rules.summary["measured_on"] == "synthetic"
    unflagged_percent = re.search(r"otherwise .*\n.*synthetic rows \(([\d.]+)%", str(rules))[1]
    flagged_percent = re.findall(r"([\d.]+)%", re.search(r"everyone .*", str(rules))[0])[3]
    assert float(flagged_percent) + float(unflagged_percent) == pytest.approx(100, abs=0.11)

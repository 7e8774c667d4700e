"""Rules for a threshold or bands of a model's score, with weights and groups. NumPy recomputes every metric."""

import json
import pickle
import re

import boxwood
import numpy as np
import pandas as pd
import pytest
from applicants import fit_credit_model, make_applicants
from cli_runner import run_boxwood
from reference_rules import evaluate_conditions
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import precision_score, recall_score
from sklearn.svm import LinearSVC


def predict_scores(model, X):
    return model.predict_proba(X)[:, 1]


@pytest.mark.parametrize("black_box", [False, True])
def test_threshold_defines_target_decision(black_box):
    model, X, y, X_test, y_test = fit_credit_model()
    predictor = (lambda rows: model.predict_proba(rows)) if black_box else model
    rules = boxwood.extract(predictor, X, y, test=(X_test, y_test), threshold=0.2)
    flagged, expected = rules.predict(X_test) == 1, predict_scores(model, X_test) >= 0.2
    assert rules.summary["fidelity"] == pytest.approx(np.mean(flagged == expected))
    assert rules.summary["model_accuracy"] == pytest.approx(np.mean(expected == y_test))
    assert recall_score(expected, flagged) > 0.85 > 0.5 > recall_score(expected, model.predict(X_test))
    assert "Decision: 1 when its score >= 0.2" in str(rules)
    assert ("XGBoost" in str(rules)) != black_box


def test_rules_report_mean_score_observed_rate_and_lift():
    model, X, y, X_test, y_test = fit_credit_model()
    weights = np.random.default_rng(0).uniform(1, 9, len(X_test))
    rules = boxwood.extract(model, X, y, test=(X_test, y_test, weights), threshold=0.3)
    masks = [evaluate_conditions(rule["if"], X_test) for rule in rules.to_dict()["rules"]]
    masks.append(~np.any(masks, axis=0))
    for rows, reported in zip(masks, rules.to_frame("pandas").itertuples(), strict=True):
        observed = np.average(y_test[rows], weights=weights[rows])
        assert reported.coverage == pytest.approx(np.average(rows, weights=weights))
        assert reported.mean_score == pytest.approx(
            np.average(predict_scores(model, X_test)[rows], weights=weights[rows]), 1e-5
        )
        assert reported.observed == pytest.approx(observed)
        assert reported.lift == pytest.approx(observed / np.average(y_test, weights=weights))


@pytest.mark.parametrize("weighted", [False, True])
def test_flag_rate_selects_lowest_feasible_threshold(weighted):
    model, X, y, *_ = fit_credit_model()
    weights = np.where(y, 1.0, 4.0) if weighted else np.ones(len(y))
    rules = boxwood.extract(model, X, flag_rate=0.05, sample_weight=weights if weighted else None)
    (threshold,), score = rules.to_dict()["decision"]["cuts"], predict_scores(model, X)
    assert np.average(score >= threshold, weights=weights) <= 0.05
    assert np.average(score >= score[score < threshold].max(), weights=weights) > 0.05


def test_positive_accepts_first_class():
    model, X, _, X_test, _ = fit_credit_model()
    rules = boxwood.extract(model, X, threshold=0.97, positive=0)
    assert np.mean((rules.predict(X_test) == 0) == (model.predict_proba(X_test)[:, 0] >= 0.97)) > 0.9
    assert {rule["then"] for rule in rules.to_dict()["rules"]} == {0}


def test_positive_selects_one_of_many_classes():
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = LogisticRegression(max_iter=500).fit(X, np.array(["a", "b", "c"])[y])
    rules = boxwood.extract(model, X, positive="b")
    assert {rule["then"] for rule in rules.to_dict()["rules"]} == {"b"}
    assert np.mean((rules.predict(X) == "b") == (model.predict(X) == "b")) > 0.95


def test_bands_apply_to_scores_and_regression_targets():
    model, X, _, X_test, _ = fit_credit_model()
    names = np.array(["low", "medium", "high"])
    rules = boxwood.extract(model, X, test=X_test, bands=[0.1, 0.4], band_names=names)
    agreement = np.mean(rules.predict(X_test) == names[np.digitize(predict_scores(model, X_test), [0.1, 0.4])])
    assert rules.summary["fidelity"] == pytest.approx(agreement)
    assert agreement > 0.85
    rules = boxwood.extract(lambda rows: rows.debt * 1.5, X, bands=[30, 90], task="regression")
    expected = np.array(["below 30", "30 to 90", "90 or more"])[np.digitize(X_test.debt * 1.5, [30, 90])]
    np.testing.assert_array_equal(rules.predict(X_test), expected)


@pytest.mark.parametrize("decision", [{"flag_rate": 0.1}, {"bands": [0.1, 0.4]}, {"threshold": 0.9, "positive": 0}])
def test_decision_survives_serialization_and_export(decision, tmp_path):
    model, X, _, X_test, _ = fit_credit_model()
    rules = boxwood.extract(model, X, test=X_test, **decision)
    rules.save(tmp_path / "rules.json")
    line = next(line for line in str(rules).splitlines() if line.startswith("Decision:"))
    saved = boxwood.load(tmp_path / "rules.json")
    assert saved.to_dict() == rules.to_dict()
    for copy in [saved, pickle.loads(pickle.dumps(rules)), boxwood.RuleSet.from_text(str(rules))]:
        scored = boxwood.score(copy, X_test, model=model)
        assert scored.summary["fidelity"] == pytest.approx(rules.summary["fidelity"])
        assert line in str(scored)
    for target in ["text", "sql", "python", "c", "cpp", "java"]:
        assert re.search(re.escape(line).replace('"', "."), rules.export(target))  # comments use other quotes


def test_sample_weight_yields_population_metrics():
    model, *_ = fit_credit_model()
    X, y = make_applicants(40000, seed=2)
    is_sampled = (y == 1) | (np.random.default_rng(0).random(len(y)) < 0.05)
    weights = np.where(y[is_sampled], 1.0, 20.0)
    rules = boxwood.extract(model, X[is_sampled], y[is_sampled], threshold=0.3, sample_weight=weights, test_share=0)
    population = np.mean(y[rules.predict(X) == 1])

    def compute_precision(**options):
        return boxwood.score(rules, X[is_sampled], y[is_sampled], **options).to_dict()["against_target"]["classes"][1][
            "precision"
        ]

    assert compute_precision(sample_weight=weights) == pytest.approx(population, abs=0.04)
    assert compute_precision() > population + 0.3
    is_agreeing = rules.predict(X[is_sampled]) == (predict_scores(model, X[is_sampled]) >= 0.3)
    assert rules.summary["fidelity"] == pytest.approx(np.average(is_agreeing, weights=weights))


@pytest.mark.parametrize("weighted_site", ["a", "b"])
def test_sample_weight_affects_search(weighted_site):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"site": random.choice(["a", "b"], 2000), "x": random.integers(0, 100, 2000)})

    def model(rows):
        return np.where(rows.site == "a", rows.x >= 80, rows.x < 20)

    rules = boxwood.extract(
        model, X, sample_weight=np.where(X.site == weighted_site, 10, 1), max_rules=1, otherwise=False
    )
    assert (rules.predict(X) == model(X))[X.site == weighted_site].all()


def test_class_weight_trades_precision_for_recall():
    model, X, _, X_test, _ = fit_credit_model()
    expected = model.predict(X_test)
    low, high = (
        boxwood.extract(model, X, class_weight={1: weight}, max_rules=1).predict(X_test) for weight in (0.3, 8)
    )
    assert recall_score(expected, high) > recall_score(expected, low) + 0.15
    assert precision_score(expected, low) > precision_score(expected, high) + 0.15


def test_groups_report_model_and_rule_metrics():
    model, X, y, X_test, y_test = fit_credit_model()
    rules = boxwood.extract(model, X, y, test=(X_test, y_test), threshold=0.3, groups="sex")
    flags = {"model": predict_scores(model, X_test) >= 0.3, "rules": rules.predict(X_test) == 1}
    groups = rules.to_dict()["groups"]
    assert [group["value"] for group in groups] == ["f", "m"]
    for group in groups:
        rows = (X_test.sex == group["value"]).to_numpy()
        for source, flagged in flags.items():
            assert group[f"{source}_flag_rate"] == pytest.approx(flagged[rows].mean())
            assert group[f"{source}_recall"] == pytest.approx(recall_score(y_test[rows], flagged[rows]))
    assert "By sex" in str(rules)


def test_extract_command_matches_python_api(tmp_path):
    model, X, y, *_ = fit_credit_model()
    data = X.assign(weight=np.where(y, 1, 3), default=y)
    data.to_csv(tmp_path / "data.csv", index=False)
    model.save_model(tmp_path / "model.json")
    options = "--target default --flag-rate 0.1 --weight weight --groups sex --exclude sex --monotone debt=up --json"
    process = run_boxwood("extract", tmp_path / "data.csv", "--model", tmp_path / "model.json", *options.split())
    keywords = {"groups": "sex", "exclude": "sex", "monotone": {"debt": 1}}
    expected = boxwood.extract(model, X, y, flag_rate=0.1, sample_weight=data.weight, **keywords).to_dict()
    document = json.loads(process.stdout)
    assert document["decision"] == expected["decision"]
    assert document["made"]["model_hash"] == expected["made"]["model_hash"]
    assert document["summary"]["fidelity"] == pytest.approx(expected["summary"]["fidelity"], abs=0.02)
    assert document["groups"][0]["model_flag_rate"] == pytest.approx(expected["groups"][0]["model_flag_rate"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0.2, "flag_rate": 0.1}, "specify one of them"),
        ({"threshold": 20}, "threshold is 20; expected a probability"),
        ({"flag_rate": 5}, "such as 0.05"),
        ({"threshold": 0.2, "positive": "yes"}, "not a class of the model"),
        ({"bands": [0.5, 0.2]}, "from low to high"),
        ({"bands": [0.2], "band_names": ["a", "b", "c"]}, "names"),
        ({"threshold": 0.2, "method": "dimlp"}, "use the method compact"),
        ({"sample_weight": -np.ones(3000)}, "row 1"),
        ({"sample_weight": np.full(3000, np.nan)}, "row 1"),
        ({"sample_weight": np.zeros(3000)}, "all weights are zero"),
        ({"sample_weight": np.ones(5)}, "3,000"),
        ({"sample_weight": "grade"}, "grade"),
        ({"class_weight": {1: -1}}, "weight"),
        ({"class_weight": {7: 2}}, "not a class of the model"),
        ({"groups": "sexx"}, "'sex'"),
        ({"exclude": "incom"}, "'income'"),
        ({"monotone": {"grade": 1}}, "no order"),
        ({"monotone": {"debt": 2}}, "debt"),
        ({"ordered": {"grade": ["poor", "fair"]}}, "best"),
        ({"special": {"sex": -1}}, "is categorical"),
        ({"display_names": {"debt": "income"}}, "another column's name"),
        ({"test_latest": "debt", "test": make_applicants(9)[0]}, "one of them"),
        ({"seeds": 0}, "from 1 to 100"),
    ],
)
def test_extract_rejects_invalid_options(options, message):
    model, X, *_ = fit_credit_model()
    with pytest.raises((boxwood.OptionError, boxwood.InputError), match=message):
        boxwood.extract(model, X, **options)


def test_threshold_requires_probabilities():
    _, X, y, *_ = fit_credit_model()
    X = X[["debt", "income"]]
    with pytest.raises(boxwood.OptionError, match="specify the thresholds as bands"):
        boxwood.extract(LinearRegression().fit(X, y), X, threshold=0.3)
    with pytest.raises(boxwood.OptionError, match="returns only labels"):
        boxwood.extract(LinearSVC().fit(X, y), X, threshold=0.3)

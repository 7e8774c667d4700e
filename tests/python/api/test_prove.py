"""Proofs, checked against the predictions of the model's library on every grid cell."""

import html
import json

import boxwood
import numpy as np
import pandas as pd
import pytest
from cli_runner import run_boxwood
from external_tools import Browser
from lightgbm import LGBMClassifier
from proof_cases import (
    LIGHTGBM_OPTIONS,
    MODELS,
    fit_model,
    make_cell_grid,
    make_random_conditions,
    make_row,
    make_training_data,
)
from reference_rules import evaluate_conditions
from repository_paths import LOANS_CSV
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

VALID_POLICY = "if late_payments = 0 and credit_score >= 700 and debt_to_income <= 0.2 then not default\n"


def satisfies_consequent(consequent, predictions):
    if not isinstance(consequent, dict):
        return predictions == consequent
    if "not" in consequent:
        return predictions != consequent["not"]
    return (consequent["between"][0] <= predictions) & (predictions <= consequent["between"][1])


def make_random_claims(predictions, random, count=40):
    """Each claim holds for some covered input. A range is slightly wider or narrower than the exact one."""
    claims = []
    while len(claims) < count:
        conditions = make_random_conditions(random)
        if len(covered_predictions := predictions[evaluate_conditions(conditions, make_cell_grid())]) == 0:
            continue
        consequent = random.choice(covered_predictions).item()
        if predictions.dtype.kind == "f":
            low, high = covered_predictions.min() - random.choice([-1e-4, 1e-4, 1e-4]), covered_predictions.max() + 1e-4
            consequent = {"between": [float(min(low, high)), float(high)]}
        elif random.random() < 0.4:
            consequent = {"not": random.choice(np.setdiff1d(predictions, [consequent])).item()}
        claims.append({"if": conditions, "then": consequent})
    return claims


def check_verdicts(name, predict, **options):
    """Check every verdict and counterexample against `predict`, which calls the model's library."""
    model, X = fit_model(name)
    predictions = predict(make_cell_grid())
    claims = make_random_claims(predictions, np.random.default_rng(0))
    proof = boxwood.prove(claims, model, X, time_limit=600, **options)
    validity = [
        satisfies_consequent(claim["then"], predictions[evaluate_conditions(claim["if"], make_cell_grid())]).all()
        for claim in claims
    ]
    assert [verdict.status for verdict in proof] == ["proved" if is_valid else "refuted" for is_valid in validity]
    assert 3 <= sum(validity) <= len(validity) - 3
    refuted = [(claim, verdict) for claim, verdict in zip(claims, proof, strict=True) if verdict.counterexample]
    rows = pd.concat([make_row(verdict.counterexample, X) for _, verdict in refuted], ignore_index=True)
    for index, ((claim, verdict), actual) in enumerate(zip(refuted, predict(rows), strict=True)):
        assert evaluate_conditions(claim["if"], rows)[index]
        assert not satisfies_consequent(claim["then"], actual)
        assert verdict.model_gives == pytest.approx(actual, rel=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_verdicts_match_enumeration(name):
    check_verdicts(name, lambda rows: np.ravel(fit_model(name)[0].predict(rows)))


@pytest.mark.parametrize("name", ["forest", "XGBoost", "LightGBM"])
@pytest.mark.parametrize(("positive", "threshold"), [(1, 0.27), (0, 0.5), (0, 0.79)])
def test_verdicts_at_threshold_match_enumeration(name, positive, threshold):
    def predict(rows):
        return np.where(fit_model(name)[0].predict_proba(rows)[:, positive] >= threshold, positive, 1 - positive)

    check_verdicts(name, predict, threshold=threshold, positive=positive)


@pytest.mark.parametrize("name", ["forest of 3 classes", "XGBoost of 3 classes", "LightGBM regression"])
def test_verdicts_for_bands_match_enumeration(name):
    model, names, thresholds = fit_model(name)[0], np.array(["low", "middle", "high"]), [0.11, 0.63]
    positive = 2 if hasattr(model, "predict_proba") else None

    def predict(rows):
        return names[np.digitize(model.predict_proba(rows)[:, 2] if positive else model.predict(rows), thresholds)]

    check_verdicts(name, predict, bands=thresholds, band_names=names, positive=positive)


def test_prove_uses_stored_decision(tmp_path):
    X = pd.DataFrame({"x": np.repeat([0.0, 1, 2], 10)})
    model = DecisionTreeClassifier().fit(X, [0] * 10 + [0] * 6 + [1] * 4 + [1] * 10)  # scores 0, 0.4 and 1
    rules = boxwood.extract(model, X, threshold=0.3, test_share=0)
    rules.save(tmp_path / "rules.json")
    for form in (rules, tmp_path / "rules.json", str(rules)):
        proof = boxwood.prove(form, model, X, within="data")
        assert proof.all_proved
        assert "Decision: 1 when its score >= 0.3" in str(proof)
    overridden = boxwood.prove(rules, model, X, within="data", threshold=0.5)
    assert (overridden[0].status, overridden[0].counterexample, overridden[0].score) == ("refuted", {"x": 1}, 0.4)
    assert overridden.to_dict()["summary"]["decision"]["cuts"] == [0.5]
    # A score equal to the threshold is flagged.
    assert boxwood.prove("if x >= 1 then 1", model, threshold=0.4)
    assert not boxwood.prove("if x >= 1 then 1", model, threshold=np.nextafter(0.4, 1))
    assert boxwood.prove("if x >= 1 then between 0.4 and 1", model)
    banded = "Decision: bands {low < 0.2 <= high} of the score of 1\nif x <= 0 then between 0 and 0.1"
    assert boxwood.prove(banded, model)


def test_prove_finds_float32_rounding_counterexample():
    X = pd.DataFrame({"x": np.repeat([0.0, 1, 2, 3], 20)})
    model = XGBClassifier(n_estimators=3, n_jobs=1).fit(X, X.x >= 2)
    verdict = boxwood.prove("if x < 2 then 0", model)[0]
    assert 1.9999999 < verdict.counterexample["x"] < 2
    assert model.predict(make_row(verdict.counterexample, X))[0] == 1
    assert boxwood.prove("if x < 2 then 0", model, X, within="data")


def test_prove_respects_and_reports_input_scope():
    X = pd.DataFrame({"x": [0.0, 1, 2, 3, np.nan] * 20, "y": [0.0, 1] * 50})
    model = RandomForestClassifier(5, random_state=0).fit(X, X.x.isna())
    claim = "if y >= 0 then false"
    assert np.isnan(boxwood.prove(claim, model)[0].counterexample["x"])
    assert not boxwood.prove(claim, model, X, within="data")
    assert "on all inputs without missing values." in str(boxwood.prove(claim, model, missing=False))
    proof = boxwood.prove(claim, model, X.dropna(), within="data")
    assert proof
    assert "on inputs within the data's range." in str(proof)
    assert boxwood.prove("if x > 5 then true", model, X, within="data")[0].vacuous
    # This estimator rejects missing values, so no counterexample may contain one.
    complete_model = GradientBoostingClassifier(n_estimators=3).fit(X.dropna(), X.dropna().x > 1)
    assert boxwood.prove(claim, complete_model).to_dict()["summary"]["missing"] is False


def test_prove_distinguishes_set_and_list_forms():
    X = pd.DataFrame({"x": np.arange(30.0)})
    model = DecisionTreeClassifier().fit(X, np.repeat(["low", "middle", "high"], 10))
    text = "if x <= 9 then low\nif x <= 19 then middle\notherwise high"
    unordered, ordered = (boxwood.prove(text, model, X, within="data", form=form) for form in ("set", "list"))
    assert [(verdict.status, verdict.alone) for verdict in unordered] == [
        ("proved", True),
        ("refuted", True),
        ("proved", False),
    ]
    assert [(verdict.status, verdict.alone) for verdict in ordered] == [
        ("proved", True),
        ("proved", False),
        ("proved", False),
    ]


@pytest.mark.parametrize("seed", range(4))
def test_default_rule_is_vacuous_until_leaf_is_removed(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"a": random.normal(size=400), "b": random.integers(9, size=400) * 1.0})
    X = X.assign(k=random.choice(list("pqrstu"), 400)).mask(random.random((400, 3)) < 0.1)
    tree = boxwood.TreeClassifier().fit(X, random.integers(2, size=400)).model_
    rules = boxwood.extract(tree, X, method="paths", test_share=0)
    claims = rules.to_dict()["rules"]
    assert boxwood.prove({"rules": claims, "otherwise": 0}, tree)[-1].vacuous
    removed = claims.pop(random.integers(len(claims)))
    verdict = boxwood.prove({"rules": claims, "otherwise": 1 - removed["then"]}, tree)[-1]
    assert verdict.status == "refuted"
    assert verdict.model_gives == removed["then"]


def test_prove_treats_one_hot_columns_as_one_category():
    X, y = make_training_data(2)
    dummies = pd.get_dummies(X, dtype=float)
    model = RandomForestClassifier(6, random_state=0).fit(dummies, y)
    grid = pd.get_dummies(make_cell_grid(), dtype=float)
    grid = pd.concat([grid, grid.assign(k_x=np.nan, k_y=np.nan, k_z=np.nan)], ignore_index=True)
    predictions = model.predict(grid)
    claims = [
        {
            "if": [{"feature": name, "op": op, "value": value}, {"feature": "a", "op": comparison, "value": threshold}],
            "then": consequent,
        }
        for name, op, value in [("k_y", ">", 0.5), ("k_x", "<=", 0), ("k_z", ">=", 1)]
        for comparison, threshold, consequent in [(">=", 3, 1), (">=", 2, 1), ("<=", 0, 0)]
    ]
    proof = boxwood.prove(claims, model, dummies)
    assert proof.to_dict()["summary"]["one_hot"] == ["k"]
    assert {verdict.status for verdict in proof} == {"proved", "refuted"}
    for claim, verdict in zip(claims, proof, strict=True):
        assert (verdict.status == "proved") == (
            predictions[evaluate_conditions(claim["if"], grid)] == claim["then"]
        ).all()
        if verdict.counterexample:
            row = make_row(verdict.counterexample, dummies)
            assert row[["k_x", "k_y", "k_z"]].sum(axis=1)[0] <= 1
            assert model.predict(row)[0] != claim["then"]
    contradiction = "if k_x >= 1 and k_y >= 1 and a <= 0 then 1"
    assert boxwood.prove(contradiction, model, dummies)[0].vacuous
    assert not boxwood.prove(contradiction, model, dummies, one_hot=False)


def test_counterexample_uses_unseen_level_in_original_dtype():
    X = pd.DataFrame({"floor": pd.Categorical([10, 20, 30] * 40)})
    model = LGBMClassifier(**LIGHTGBM_OPTIONS).fit(X, X.floor == 20)
    assert boxwood.prove("if floor != 10 then true", model, X)[0].counterexample == {"floor": 30}
    claim = "if floor not in {10, 30} then true"
    row = boxwood.prove(claim, model, X)[0].counterexample
    assert row == {"floor": 31}
    assert not model.predict(pd.DataFrame([row]).astype("category"))[0]
    assert boxwood.prove(claim, model, X, within="data")


@pytest.mark.parametrize("name", ["forest", "XGBoost of 3 classes", "LightGBM regression"])
def test_tightened_rules_are_sound_and_contained_in_original(name):
    model, X = fit_model(name)
    predictions = model.predict(make_cell_grid())
    claims = make_random_claims(predictions, np.random.default_rng(1), 20)
    proof = boxwood.prove(claims, model, X, tighten=True, time_limit=600)
    tightened = [(claim, verdict.tightened) for claim, verdict in zip(claims, proof, strict=True) if verdict.tightened]
    assert sum(rule["covered"] > 0 for _, rule in tightened) >= 2
    for claim, rule in tightened:
        mask = evaluate_conditions(rule["if"], make_cell_grid())
        assert mask.any()
        assert satisfies_consequent(claim["then"], predictions[mask]).all()
        assert evaluate_conditions(claim["if"], make_cell_grid())[mask].all()
        assert rule["covered"] <= rule["covered_before"] <= rule["rows"]


def test_verdict_is_independent_of_declared_level_order():
    model, X = fit_model("LightGBM")
    predictions = model.predict(make_cell_grid())
    for levels, condition in ((["x", "y"], ">= x"), (["x", "z"], "<= x")):
        text = f'order k {{z, x, y}}\ncolumn a is "Years"\nif k {condition} and Years >= 2 then 1'
        proof = boxwood.prove(text, model, X, tighten=True)
        mask = make_cell_grid().k.isin(levels) & (make_cell_grid().a >= 2)
        assert proof.all_proved == (predictions[mask] == 1).all()
        assert model.predict(make_row(proof[0].counterexample, X))[0] == 0
        assert (predictions[evaluate_conditions(proof[0].tightened["if"], make_cell_grid())] == 1).all()
        assert "Years = " in str(proof)


def test_dimlp_verdicts_match_model_predictions():
    X, y = make_training_data(2)
    classifier = boxwood.DimlpClassifier(n_estimators=3, epochs=60, random_state=0).fit(X, y)
    predictions = classifier.predict(make_cell_grid())
    claims = make_random_claims(predictions, np.random.default_rng(2), 20)
    proof = boxwood.prove(claims, classifier, X, time_limit=600)
    assert {verdict.status for verdict in proof} == {"proved", "refuted"}
    for claim, verdict in zip(claims, proof, strict=True):
        rows = make_row(verdict.counterexample, X) if verdict.counterexample else make_cell_grid()
        actual = classifier.predict(rows) if verdict.counterexample else predictions
        assert satisfies_consequent(claim["then"], actual[evaluate_conditions(claim["if"], rows)]).all() == (
            verdict.status == "proved"
        )


def test_verdict_is_unknown_on_timeout():
    model, X = fit_model("XGBoost")
    proof = boxwood.prove("if a >= 0 then 1", model, X, time_limit=1e-9)
    assert (proof[0].status, proof.all_proved) == ("unknown", False)
    assert "neither proved nor refuted" in str(proof)


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        ("if aa > 1 then 1", {}, "rule 1: the model has no feature 'aa'"),
        ("if a > 1 then 7", {}, "rule 1: the model has no class '7'"),
        ("if k > 1 then 1", {}, "reads 'k' as categories"),
        ("if a = true then 1", {}, "'a'"),
        ("if a > 1 then between 2 and 3", {}, "from 0 to 1"),
        (
            {"if": [{"feature": "a", "op": ">", "value": np.nan}], "then": 1},
            {},
            "contain nan; expected strings, finite",
        ),
        ({"if": {"a"}, "then": 1}, {}, "contain {'a'}"),
        ({"if": [], "then": "\ud800"}, {}, "the claims contain"),
        ({"rules": {"if": [], "then": 1}, "task": "classification"}, {}, "must be a list"),
        ("if a > 1 then 1", {"bands": [0.5]}, "the decision has no class '1'"),
        ("if a > 1 then 1", {"tolerance": 1}, "tolerance applies only to regression"),
        ("if a > 1 then 1", {"X": None, "tighten": True}, "requires the data"),
        ("if a > 1 then 1", {"X": None, "flag_rate": 0.1}, "requires the data"),
        ("if a > 1 then 1", {"within": "range"}, "'all' or 'data'"),
        ("Decision: 1 when its score >= 0.3\nif a > 1 then 1", {"positive": 0}, "not on the score of '0'"),
    ],
)
def test_prove_rejects_invalid_claims(claim, options, message):
    model, X = fit_model("XGBoost")
    with pytest.raises(boxwood.Error, match=message):
        boxwood.prove(claim, model, **{"X": X} | options)


def test_prove_rejects_black_box():
    X = np.arange(20.0)[:, None]
    with pytest.raises(boxwood.InputError, match="a proof requires a tree ensemble"):
        boxwood.prove("if x0 > 1 then 1", LogisticRegression().fit(X, X[:, 0] > 5), X)


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    """A directory with an XGBoost model file whose class 1 is "default", and its rules at threshold 0.3."""
    directory = tmp_path_factory.mktemp("loans")
    X = pd.read_csv(LOANS_CSV)
    y = X.pop("outcome") == "default"
    X = X.select_dtypes("number")
    model = XGBClassifier(n_estimators=20, max_depth=3, n_jobs=1).fit(X, y)
    model.save_model(directory / "model.json")
    imported = boxwood.import_model(model, classes=["repaid", "default"])
    boxwood.extract(imported, X, threshold=0.3, positive="default").save(directory / "rules.json")
    return directory, model, X, ["--model", directory / "model.json", "--classes", "repaid,default"]


def test_prove_command_exit_status_reflects_verdict(loans):
    directory, model, X, model_options = loans
    policy = directory / "policy.txt"
    policy.write_text(VALID_POLICY)
    assert "Proved alone." in run_boxwood("prove", policy, *model_options).stdout
    threshold_options = ["--threshold", 0.001, "--positive", "default", "--json"]
    verdict = json.loads(run_boxwood("prove", policy, *model_options, *threshold_options, status=1).stdout)["rules"][0]
    assert (verdict["status"], verdict["model_gives"]) == ("refuted", "default")
    assert model.predict_proba(make_row(verdict["counterexample"], X.astype(float)))[0, 1] == pytest.approx(
        verdict["score"], rel=1e-5
    )
    ambiguous = run_boxwood("prove", policy, *model_options, "--threshold", 0.3, status=2)
    assert "the positive class is ambiguous" in ambiguous.stderr


def test_report_shows_verdicts(loans, tmp_path):
    directory, _, _, model_options = loans
    options = ["--data", LOANS_CSV, "--tighten", "--json", "--report", tmp_path / "report.html"]
    document = json.loads(run_boxwood("prove", directory / "rules.json", *model_options, *options, status=1).stdout)
    assert document["summary"]["decision"] == {"positive": "default", "cuts": [0.3]}
    statuses = [verdict["status"] for verdict in document["rules"]]
    browser = Browser(tmp_path / "profile")
    try:
        browser.open(tmp_path / "report.html")
        for labels in (browser.get_texts("#proofs .chip"), browser.get_texts("a[href^='#proof-']")):
            assert [text.split()[0].lower() for text in labels] == statuses
        assert browser.get_texts("#proofs")[0].count("Tightened, it is proved") == statuses.count("refuted")
    finally:
        browser.close()


def test_report_escapes_names(tmp_path):
    X = pd.DataFrame({"<script>x": np.arange(20.0)})
    model = DecisionTreeClassifier().fit(X, np.repeat(["<b>", "</p>"], 10))
    boxwood.prove('if "<script>x" > 3 then not "<b>"', model).report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<script>x" in html.unescape(page)
    assert "<script>x" not in page
    assert "<b>" not in page

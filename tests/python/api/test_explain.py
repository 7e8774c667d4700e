"""Explanations of single rows, checked against the model's library and NumPy references."""

import itertools
import json

import boxwood
import numpy as np
import pandas as pd
import pytest
from cli_runner import run_boxwood
from proof_cases import LEVELS, fit_model, make_cell_grid, make_row
from reference_rules import evaluate_condition, evaluate_conditions
from repository_paths import LOANS_CSV
from sklearn.tree import DecisionTreeClassifier

GRADES = ["none", "school", "college", "doctor"]


def make_applicants(seed=0, row_count=1500):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": random.integers(18, 80, row_count),
            "income": random.integers(10, 120, row_count) * 1000,
            "grade": random.choice(GRADES, row_count),
            "noise": random.normal(size=row_count).round(2),
        }
    )


def predict_approval(X):
    """A black-box model that returns labels."""
    return np.where((X.income > 80000) | ((X.age < 30) & X.grade.isin(GRADES[2:])), "accept", "decline")


def predict_risk(X):
    """A black-box model that returns the probabilities of classes 0 and 1."""
    score = 1 / (1 + np.exp((X.income.to_numpy() - 40000) / 15000 + (X.age.to_numpy() - 50) / 20))
    return np.column_stack([1 - score, score])


RULES = boxwood.RuleSet.from_text("""
    if income > 70000 then accept
    if age < 30 and grade in {college, doctor} then accept
    if age > 70 and noise > 0 then accept
    if age > 75 then decline
    otherwise decline
""")


def make_applicant(age, income, grade="none", noise=-1.0):
    return {"age": age, "income": income, "grade": grade, "noise": noise}


def test_explain_reports_deciding_and_firing_rules():
    explanation = boxwood.explain(RULES, None, make_applicant(25, 90000, "college"))
    assert explanation.to_dict()["rules"] == {
        "answer": "accept",
        "deciding": 1,
        "reason": 1,
        "firing": [1, 2],
        "nearest": [],
    }
    assert explanation.to_dict()["if"] == [{"feature": "income", "op": ">", "value": 70000}]
    assert "Rule 2 also fires" in str(explanation)


def test_explain_default_rule_lists_nearest_rules_and_failed_conditions():
    entry = boxwood.explain(RULES, None, make_applicant(25, 20000)).to_dict()
    assert (entry["kind"], entry["answer"]) == ("otherwise", "decline")
    nearest = [
        (candidate["rule"], [condition["feature"] for condition in candidate["failed"]])
        for candidate in entry["rules"]["nearest"]
    ]
    assert nearest == [(1, ["income"]), (2, ["grade"]), (3, ["age", "noise"])]


def test_explain_skips_rule_that_disagrees_with_model():
    X = make_applicants()
    explanation = boxwood.explain(predict_approval, X, range(300), rules=RULES)
    entries, rows = explanation.to_dicts(), X[:300]
    assert (
        [entry["answer"] for entry in entries] == [entry["then"] for entry in entries] == list(predict_approval(rows))
    )
    assert [entry["rules"]["answer"] for entry in entries] == list(RULES.predict(rows))
    assert all(evaluate_conditions(entry["if"], rows)[index] for index, entry in enumerate(entries))
    assert {entry["kind"] for entry in entries} == {"rule", "otherwise", "short"}
    text = str(boxwood.explain(predict_approval, X, make_applicant(50, 75000), rules=RULES))
    assert text.startswith("The model gives decline.\n\nRule 1 gives accept. The model does not")
    fallback = boxwood.explain(predict_approval, X, make_applicant(78, 75000), rules=RULES).to_dict()["rules"]
    assert (fallback["deciding"], fallback["reason"]) == (1, 4)


def test_local_rules_cover_row_and_generalize():
    X, new_rows = make_applicants(), make_applicants(1, 20000)
    predictions, covered, agreeing = predict_approval(new_rows), 0, 0
    for index, entry in enumerate(boxwood.explain(predict_approval, X, range(40)).to_dicts()):
        assert evaluate_conditions(entry["if"], X)[index]
        assert entry["then"] == predict_approval(X)[index]
        assert entry["conditions"] <= 3
        mask = evaluate_conditions(entry["if"], new_rows)
        covered, agreeing = covered + mask.sum(), agreeing + (predictions[mask] == entry["then"]).sum()
        assert entry["test"]["rows"] in (299, 300)
        assert entry["test"]["coverage"] == pytest.approx(mask.mean(), abs=0.1)
        assert "noise" not in [reason["feature"] for reason in entry["reasons"]]
    assert agreeing / covered > 0.95


def test_reasons_are_ranked_by_precision_loss():
    X, new_rows = make_applicants(), make_applicants(1, 20000)
    entry = boxwood.explain(predict_approval, X, make_applicant(22, 30000, "doctor")).to_dict()
    features = [reason["feature"] for reason in entry["reasons"]]
    assert features == ["age", "grade"]
    for reason in entry["reasons"]:
        relaxed_mask = evaluate_conditions(
            [condition for condition in entry["if"] if condition["feature"] != reason["feature"]], new_rows
        )
        assert reason["precision_without"] == pytest.approx(
            (predict_approval(new_rows)[relaxed_mask] == "accept").mean(), abs=0.08
        )


def test_explain_is_independent_of_thread_count():
    model, X = fit_model("LightGBM")
    explanations = [boxwood.explain(model, X, range(30), counterfactual=True, threads=threads) for threads in (1, 3)]
    assert explanations[0].to_dicts() == explanations[1].to_dicts()


def test_fidex_matches_reference():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(200, 3)), columns=list("abc"))
    model = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, X.a * X.b + X.c > 0)
    predictions, tree = model.predict(X), model.tree_
    splits = [
        (X.columns[feature], threshold)
        for feature, threshold in zip(tree.feature, tree.threshold, strict=True)
        if feature >= 0
    ]
    for index, entry in enumerate(boxwood.explain(model, X, range(25), criterion="fidex", test_share=0).to_dicts()):
        covered, is_agreeing = np.ones(len(X), bool), predictions == predictions[index]
        while not is_agreeing[covered].all():
            sides = [
                covered & ((X[name] <= threshold) == (X[name][index] <= threshold)).to_numpy()
                for name, threshold in sorted(splits)
            ]
            covered = max(
                (side for side in sides if side.sum() >= 2), key=lambda side: (is_agreeing[side].mean(), side.sum())
            )
        np.testing.assert_array_equal(evaluate_conditions(entry["if"], X), covered)


@pytest.mark.parametrize(
    ("name", "threshold"),
    [("forest", None), ("forest", 0.3), ("XGBoost", 0.8), ("XGBoost of 3 classes", None), ("CatBoost", None)],
)
def test_proved_rules_are_sound_and_minimal(name, threshold):
    model, X = fit_model(name)
    grid = make_cell_grid()
    predictions = model.predict_proba(grid)[:, 1] >= threshold if threshold else np.ravel(model.predict(grid))
    within = "data" if name.startswith("XGBoost") else "all"  # XGBoost rejects unseen levels
    if within == "data":
        mask = ((grid[["a", "b"]].fillna(0) % 1 == 0) & (grid[["a", "b"]].fillna(0) >= 0)).all(axis=1).to_numpy()
        grid, predictions = grid[mask], predictions[mask]
    else:
        unseen = grid[grid.k == "x"].assign(k="new")
        grid = pd.concat([grid.astype({"k": object}), unseen], ignore_index=True)
        unseen_predictions = (
            model.predict_proba(unseen)[:, 1] >= threshold if threshold else np.ravel(model.predict(unseen))
        )
        predictions = np.concatenate([predictions, unseen_predictions])
    explanation = boxwood.explain(model, X, range(12), proved=True, within=within, threshold=threshold, time_limit=600)
    for index, entry in enumerate(explanation.to_dicts()):
        passes = np.array(
            [np.ones(len(grid), bool), *(evaluate_condition(condition, grid) for condition in entry["if"])]
        )
        assert entry["proof"]["minimal"]
        assert evaluate_conditions(entry["if"], X)[index]
        assert (predictions[passes.all(axis=0)] == entry["then"]).all()
        for dropped in range(1, len(passes)):
            assert (predictions[np.delete(passes, dropped, axis=0).all(axis=0)] != entry["then"]).any()


def test_proved_rule_is_marked_non_minimal_on_timeout():
    model, X = fit_model("LightGBM")
    explanation = boxwood.explain(model, X, 0, proved=True, time_limit=1e-9)
    entry = explanation.to_dict()
    assert not entry["proof"]["minimal"]
    assert "may not be minimal" in str(explanation)
    assert (model.predict(make_cell_grid())[evaluate_conditions(entry["if"], make_cell_grid())] == entry["then"]).all()


def test_proved_regression_rule_bounds_predictions():
    model, X = fit_model("LightGBM regression")
    values = model.predict(make_cell_grid())
    for index, entry in enumerate(boxwood.explain(model, X, range(5), proved=True, tolerance=0.5).to_dicts()):
        low, high = entry["then"]["between"]
        assert entry["answer"] == pytest.approx(model.predict(X)[index])
        assert entry["answer"] - 0.5 <= low <= values[evaluate_conditions(entry["if"], make_cell_grid())].min()
        assert entry["answer"] + 0.5 >= high >= values[evaluate_conditions(entry["if"], make_cell_grid())].max()


@pytest.mark.parametrize("name", ["forest", "XGBoost of 3 classes"])
def test_counterfactuals_change_prediction_with_min_feature_count(name):
    model, X = fit_model(name)
    candidates = pd.DataFrame(itertools.product(range(4), range(4), LEVELS), columns=X.columns).astype(X.dtypes)
    predictions, rows = model.predict(candidates), X.dropna()[:25]
    entries = boxwood.explain(model, X, rows, counterfactual=True).to_dicts()
    changed = pd.concat(
        make_row(dict(row) | entry["counterfactual"]["columns"], X)
        for (_, row), entry in zip(rows.iterrows(), entries, strict=True)
    )
    for (_, row), entry, replayed in zip(rows.iterrows(), entries, model.predict(changed), strict=True):
        assert entry["answer"] != replayed == entry["counterfactual"]["answer"]
        min_change_count = (candidates != row).sum(axis=1)[predictions != entry["answer"]].min()
        assert len(entry["counterfactual"]["changes"]) == min_change_count


@pytest.mark.parametrize(
    ("constraints", "change"),
    [
        ({}, {"age": 29}),
        ({"only_up": "age"}, {"income": 81000}),
        ({"fixed": ["age"]}, {"income": 81000}),
        ({"may_change": ["income", "noise"]}, {"income": 81000}),
        ({"only_up": ["age"], "only_down": ["income"]}, None),
        ({"to": "decline"}, {}),
    ],
)
def test_counterfactuals_respect_constraints(constraints, change):
    document = boxwood.explain(
        predict_approval, make_applicants(), make_applicant(33, 30000, "doctor"), counterfactual=True, **constraints
    ).to_dict()
    assert (document["counterfactual"] and document["counterfactual"]["columns"]) == change


def test_counterfactual_keeps_one_hot_encoding_valid():
    X = pd.get_dummies(make_applicants(), dtype=int)
    model = DecisionTreeClassifier(random_state=0).fit(X, predict_approval(make_applicants()))
    row = X[(X.age < 30) & (X.income < 30000) & (X.grade_none == 1)][:1]
    columns = boxwood.explain(model, X, row, counterfactual=True).to_dict()["counterfactual"]["columns"]
    assert sorted(columns.values()) == [0, 0, 0, 1]
    assert model.predict(row.assign(**columns))[0] == "accept"


def test_explain_uses_decision_from_rules_or_options():
    X = make_applicants()
    flagged = predict_risk(X[:60])[:, 1] >= 0.2
    assert (flagged != (predict_risk(X[:60])[:, 1] >= 0.5)).sum() > 5
    for options in ({"threshold": 0.2}, {"rules": boxwood.extract(predict_risk, X, threshold=0.2)}):
        explanation = boxwood.explain(predict_risk, X, range(60), counterfactual=True, **options)
        entries = explanation.to_dicts()
        assert [entry["answer"] for entry in entries] == [entry["then"] for entry in entries] == list(flagged)
        assert [entry["score"] for entry in entries] == pytest.approx(predict_risk(X[:60])[:, 1])
        changed = pd.concat(
            X[index : index + 1].assign(**record["counterfactual"]["columns"]) for index, record in enumerate(entries)
        )
        assert list(predict_risk(changed)[:, 1] >= 0.2) == list(~flagged)
        assert "Decision: 1 when its score >= 0.2" in str(explanation[0])
    banded = boxwood.explain(predict_risk, X, range(60), bands=[0.2, 0.6], band_names=list("ABC"))
    assert [entry["answer"] for entry in banded.to_dicts()] == [
        "ABC"[index] for index in np.digitize(predict_risk(X[:60])[:, 1], [0.2, 0.6])
    ]


@pytest.mark.parametrize("options", [{}, {"criterion": "fidex"}, {"proved": True, "missing": False}])
def test_explain_uses_level_order_and_display_names(options):
    X = make_applicants().astype({"grade": "category"})
    model = boxwood.TreeClassifier().fit(X, predict_approval(X))
    metadata = {"ordered": {"grade": GRADES}, "display_names": {"age": "Age in years"}}
    rules = boxwood.RuleSet.from_text(f"""
        order grade {{{", ".join(GRADES)}}}
        column age is "Age in years"
        if grade >= doctor and "Age in years" > 100 then accept
        otherwise decline
    """)
    for source in (metadata, {"rules": rules}):
        explanation = boxwood.explain(model, X, make_applicant(22, 30000, "doctor"), **source, **options)
        assert "grade >= college" in str(explanation)
        assert '"Age in years" <' in str(explanation)
        assert {condition["feature"] for condition in explanation.to_dict()["if"]} == {"age", "grade"}
    constraints = {"counterfactual": True, "fixed": ["age", "income"], "only_up": "grade", **metadata}
    counterfactuals = boxwood.explain(
        model, X, pd.DataFrame([make_applicant(22, 30000), make_applicant(22, 30000, "college")]), **constraints
    )
    assert counterfactuals[0].to_dict()["counterfactual"]["columns"] == {"grade": "college"}
    assert counterfactuals[1].to_dict()["counterfactual"] is None


def test_explain_accepts_index_frame_series_and_dict_rows():
    model, X = fit_model("LightGBM")
    documents = [boxwood.explain(model, X, row).to_dict() for row in (3, X[3:4], X.iloc[3], X.iloc[3].to_dict())]
    assert documents[0].pop("row") == 3
    assert all(entry == documents[0] for entry in documents)
    frame = boxwood.explain(model, X, X[:4]).to_frame()
    assert list(frame["answer"]) == list(model.predict(X[:4]))
    assert frame["reason_1"].notna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"row": 5000}, "X has 1500 rows"),
        ({"row": {"age": 3}}, "income"),
        ({"row": [1, 2]}, "values of one row"),
        ({"proved": True}, "a proof requires a tree ensemble"),
        ({"precision": 1}, "request a proved rule"),
        ({"fixed": ["age"]}, "apply only to a counterfactual"),
        ({"counterfactual": True, "fixed": ["agee"]}, "did you mean 'age'"),
        ({"counterfactual": True, "only_up": ["grade"]}, "specify their order"),
        ({"counterfactual": True, "to": "maybe"}, "one of the classes"),
        ({"ordered": {"grade": GRADES[1:]}}, "lacks 'none'"),
        ({"threshold": 0.3, "positive": "accept"}, "requires probabilities"),
        ({"model": RULES, "counterfactual": True}, "needs the model"),
        ({"model": RULES, "threshold": 0.3}, "pass the model too"),
    ],
)
def test_explain_rejects_invalid_arguments(options, message):
    with pytest.raises(boxwood.Error, match=message):
        boxwood.explain(**{"model": predict_approval, "X": make_applicants(), "row": 0} | options)


def test_explain_command_supports_rules_proofs_and_counterfactuals(tmp_path):
    rules, model = tmp_path / "rules.json", tmp_path / "model.json"
    decision = ["--threshold", 0.3, "--positive", "default"]
    training_options = ["--target", "outcome", "--trees", 10, "-o", rules, "--save-model", model]
    run_boxwood("extract", LOANS_CSV, *training_options, *decision, "--display-name", "late_payments=Times late")
    X = pd.read_csv(LOANS_CSV)
    scorer = boxwood.load(model)
    scores = scorer.predict_proba(X)[:, list(scorer.classes_).index("default")]

    def run_explain(*arguments):
        return [json.loads(line) for line in run_boxwood("explain", *arguments, "--json").stdout.splitlines()]

    entries = run_explain(rules, LOANS_CSV, "--model", model, "--row", "all")
    assert [entry["row"] for entry in entries] == list(range(1, len(X) + 1))
    assert [entry["then"] for entry in entries] == list(np.where(scores >= 0.3, "default", "repaid"))

    late_row = int(np.flatnonzero((X.late_payments >= 3) & (scores >= 0.3))[0])
    assert '"Times late" >' in run_boxwood("explain", rules, LOANS_CSV, "--row", late_row + 1).stdout
    explain_options = ["--proved", "--counterfactual", "--only-up", "age", *decision]
    (entry,) = run_explain(model, LOANS_CSV, "--row", late_row + 1, *explain_options)
    assert (entry["kind"], entry["then"], entry["score"]) == ("proved", "default", scores[late_row])
    assert (scores[evaluate_conditions(entry["if"], X)] >= 0.3).all()
    assert entry["counterfactual"]["score"] < 0.3
    assert "counted from 1" in run_boxwood("explain", rules, LOANS_CSV, "--row", 0, status=2).stderr

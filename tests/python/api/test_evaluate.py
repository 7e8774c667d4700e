"""Cross-validation, its significance tests, and majority votes of rule sets."""

import json
import pickle

import boxwood
import numpy as np
import pandas as pd
import pytest
from cli_runner import run_boxwood
from reference_rules import evaluate_conditions
from repository_paths import LOANS_CSV
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor


def make_three_class_data(row_count=150):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.standard_normal((row_count, 4)), columns=list("abcd"))
    return X, np.digitize(X.a + X.b * X.c + random.normal(0, 0.5, row_count), [0, 1])


def compute_reference_metrics(rules, X, model_predictions, labels):
    rule_documents = rules.to_dict()["rules"]
    masks = np.array([evaluate_conditions(rule["if"], X) for rule in rule_documents])
    classes = np.array([rule["then"] for rule in rule_documents])
    rule_predictions = np.where(masks.any(axis=0), classes[masks.argmax(axis=0)], rules.to_dict()["otherwise"])
    fired_classes_per_row = [set(classes[mask]) for mask in masks.T]
    assisted = np.array(
        [
            prediction
            if not fired_classes or prediction in fired_classes
            else min(fired_classes)
            if len(fired_classes) == 1
            else -1
            for fired_classes, prediction in zip(fired_classes_per_row, model_predictions, strict=True)
        ]
    )
    metrics = {
        "model_accuracy": np.mean(model_predictions == labels),
        "constant_fidelity": np.bincount(model_predictions).max() / len(X),
        "uncovered": np.mean([not fired_classes for fired_classes in fired_classes_per_row]),
        "conflicting": np.mean([len(fired_classes) > 1 for fired_classes in fired_classes_per_row]),
        "rules": len(rule_documents),
        "conditions": sum(len(rule["if"]) for rule in rule_documents),
        "conditions_per_rule": np.mean([len(rule["if"]) for rule in rule_documents]),
    }
    for prefix, predictions in [("", rule_predictions), ("assisted_", assisted)]:
        metrics[prefix + "fidelity"] = np.mean(predictions == model_predictions)
        metrics[prefix + "rule_accuracy"] = np.mean(predictions == labels)
        metrics[prefix + "rule_accuracy_when_agreeing"] = np.mean(
            (predictions == labels)[predictions == model_predictions]
        )
    activations = [
        (masks & is_match).sum(axis=1)
        for is_match in (True, classes[:, None] == model_predictions, classes[:, None] == labels)
    ]
    return metrics, np.transpose(activations)


def test_metrics_and_activations_match_reference():
    X, y = make_three_class_data(600)
    forest = RandomForestClassifier(10, random_state=0)
    plan = boxwood.EvaluationPlan(forest, X, y, folds=2, method="dimlp")
    result = plan.merge(plan.run(job) for job in range(len(plan)))
    activations = result.activations("pandas")
    for job, measured in enumerate(result.to_dict()["setups"][0]["folds"]):
        test_rows = np.isin(np.arange(len(X)), plan.test_rows(job))
        rules = boxwood.extract(forest.fit(X[~test_rows], y[~test_rows]), X[~test_rows], method="dimlp", test_share=0)
        metrics, counts = compute_reference_metrics(rules, X[test_rows], forest.predict(X[test_rows]), y[test_rows])
        assert min(metrics["uncovered"], metrics["conflicting"]) > 0
        assert measured == pytest.approx(metrics)
        actual = activations.loc[activations.fold == job + 1, ["covered", "agreeing", "correct"]]
        np.testing.assert_array_equal(actual, counts)


def test_evaluate_regression_reports_r_squared():
    X, _ = make_three_class_data()
    y = 3 * X.a + X.b
    model = DecisionTreeRegressor(max_depth=2, random_state=0)
    plan = boxwood.EvaluationPlan(model, X, y, folds=2)
    test_rows = np.isin(np.arange(len(X)), plan.test_rows(0))
    [scores] = plan.run(0)
    assert scores.measures["model_accuracy"] == pytest.approx(
        r2_score(y[test_rows], model.fit(X[~test_rows], y[~test_rows]).predict(X[test_rows]))
    )
    result = boxwood.evaluate(model, X, y, folds=2)
    assert result.summary["assisted_fidelity"] is None
    assert "R²" in str(result)
    assert "assisted" not in str(result)


FIT_CALLS = []


class FitSpy(FunctionTransformer):
    def fit(self, X, y=None):
        FIT_CALLS.append((X.copy(), y))
        return super().fit(X, y)


@pytest.mark.parametrize("smote", [False, True])
def test_fit_does_not_see_test_fold(smote):
    X, y = make_three_class_data(60)
    X["word"] = np.where(X.d > 0, "up", "down")
    preprocessor = make_column_transformer((OneHotEncoder(), ["word"]), remainder=StandardScaler())
    learner = make_pipeline(FitSpy(), preprocessor, LogisticRegression())
    plan = boxwood.EvaluationPlan(learner, X, y, folds=3, smote=smote, max_rules=2)
    test_rows = plan.test_rows(1)
    poisoned = X.copy()
    poisoned.loc[test_rows, ["a", "b"]] += 1000
    FIT_CALLS.clear()
    plan.run(1)
    boxwood.EvaluationPlan(learner, poisoned, y, folds=3, smote=smote, max_rules=2).run(1)
    (rows, labels), (rows_if_poisoned, _) = FIT_CALLS
    pd.testing.assert_frame_equal(rows, rows_if_poisoned)
    np.testing.assert_array_equal(rows[:40], X.drop(index=test_rows))
    assert (len(set(np.bincount(labels))) == 1) == smote


def test_each_repeat_tests_every_row_once():
    X, y = make_three_class_data()
    plan = boxwood.EvaluationPlan("tree", X, y, folds=4, repeats=2)
    first, second = (np.concatenate([plan.test_rows(4 * repeat + fold) for fold in range(4)]) for repeat in range(2))
    assert sorted(first) == sorted(second) == list(range(len(X)))
    assert list(first) != list(second)


@pytest.mark.parametrize(("folds", "repeats"), [(9, 1), (2, 8), (2, 70)])
def test_significance_tests_match_scipy(folds, repeats):
    X, y = make_three_class_data()
    baseline = {"learner": boxwood.ForestClassifier(5, max_depth=4)}
    result = boxwood.evaluate("tree", X, y, folds=folds, repeats=repeats, method="dimlp", versus=baseline)
    document, frame = result.to_dict(), result.to_frame("pandas")
    for metric in ["model_accuracy", "fidelity", "rules", "conditions_per_rule"]:
        per_fold = [frame.loc[frame["setup"] == setup["name"], metric].to_numpy() for setup in document["setups"]]
        t = stats.ttest_rel(*per_fold).statistic / np.sqrt(1 + folds * repeats / (folds - 1))
        corrected = {"t": t, "p": 2 * stats.t.sf(abs(t), folds * repeats - 1)}
        assert document["comparison"]["corrected"][metric] == pytest.approx(corrected)
        samples = frame.groupby(["setup", "repeat" if repeats > 1 else "fold"])[metric].mean()
        first, second = (samples[setup["name"]].to_numpy() for setup in document["setups"])
        assert document["setups"][1]["summary"][metric] == pytest.approx(second.mean())
        assert document["setups"][1]["deviation"][metric] == pytest.approx(second.std(ddof=1))
        differences = (first - second).round(11)
        differences = differences[differences != 0]
        welch = stats.ttest_ind(first, second, equal_var=False)
        wilcoxon = stats.wilcoxon(
            differences, method="asymptotic" if len(differences) > 50 else stats.PermutationMethod()
        )
        assert document["comparison"]["measures"][metric] == pytest.approx(
            {
                "difference": first.mean() - second.mean(),
                "welch_t": welch.statistic,
                "welch_p": welch.pvalue,
                "wilcoxon_w": wilcoxon.statistic,
                "wilcoxon_p": wilcoxon.pvalue,
            },
            rel=1e-6,
            abs=0,
        )


def test_versus_reuses_fitted_models():
    X, y = make_three_class_data()
    FIT_CALLS.clear()
    learner = make_pipeline(FitSpy(), LogisticRegression())
    result = boxwood.evaluate(learner, X, y, folds=2, max_rules=1, versus={"max_rules": 4}).to_dict()
    assert len(FIT_CALLS) == 2
    assert [setup["name"] for setup in result["setups"]] == ["Pipeline, compact", "Pipeline, compact (2)"]
    assert result["comparison"]["measures"]["model_accuracy"]["welch_p"] == 1
    assert result["comparison"]["measures"]["rules"]["difference"] < 0


@pytest.mark.parametrize("method", ["compact", "dimlp"])
def test_evaluate_is_independent_of_pickling_and_thread_count(method):
    X, y = make_three_class_data()
    arguments = {"learner": boxwood.ForestClassifier(5), "X": X, "y": y, "folds": 3, "method": method, "seed": 4}
    plan = boxwood.EvaluationPlan(**arguments)
    results = [pickle.dumps(pickle.loads(pickle.dumps(plan)).run(job, threads=1)) for job in range(len(plan))]
    merged, direct = plan.merge(map(pickle.loads, results)), boxwood.evaluate(**arguments, threads=3)
    assert merged.to_dict() == direct.to_dict()
    pd.testing.assert_frame_equal(merged.activations("pandas"), direct.activations("pandas"))
    with pytest.raises(boxwood.InputError, match="3 jobs"):
        plan.merge(map(pickle.loads, results[:2]))


def test_vote_predicts_majority_and_supports_extraction():
    X, y = make_three_class_data(900)
    learners = [boxwood.DimlpClassifier(3), boxwood.ForestClassifier(10), boxwood.BoostingClassifier(10)]
    rule_sets = [
        boxwood.extract(learner.fit(X[:200], y[:200]), X[:200], method="dimlp", test_share=0) for learner in learners
    ]
    first, second, third = votes = np.array([rules.predict(X) for rules in rule_sets])
    assert ((first != second) & (second != third) & (first != third)).any()
    vote = boxwood.vote(rule_sets)
    np.testing.assert_array_equal(vote.predict(X), np.where(second == third, second, first))
    np.testing.assert_allclose(vote.predict_proba(X), (votes[..., None] == range(3)).mean(axis=0))
    compact_rules = boxwood.extract(vote, X[:200], test=X[200:])
    assert len(compact_rules) < sum(map(len, rule_sets)) / 2
    assert compact_rules.summary["fidelity"] > 0.85
    with pytest.raises(boxwood.InputError, match="other classes or columns"):
        boxwood.vote([rule_sets[0], boxwood.extract(boxwood.TreeClassifier().fit(X, y > 0), X, method="dimlp")])


def test_evaluate_compares_vote_with_best_member():
    document = boxwood.evaluate("vote", *make_three_class_data(90), folds=2).to_dict()
    *members, vote = document["setups"]
    assert [setup["name"] for setup in members] == ["dimlp, dimlp", "forest, dimlp", "boosting, dimlp"]
    best = max(members, key=lambda setup: setup["summary"]["rule_accuracy"])
    assert (document["comparison"]["first"], document["comparison"]["second"]) == (vote["name"], best["name"])
    assert document["summary"] == vote["summary"]


def test_evaluate_command_matches_python_api(tmp_path):
    options = ["--target", "outcome", "--folds", 3, "--learner", "tree", "--max-depth", 3, "--method", "dimlp"]
    document = json.loads(
        run_boxwood("evaluate", LOANS_CSV, *options, "--json", "--activations", tmp_path / "fired.csv").stdout
    )
    loans = pd.read_csv(LOANS_CSV)
    learner = boxwood.TreeClassifier(max_depth=3)
    result = boxwood.evaluate(learner, loans.drop(columns="outcome"), loans.outcome, folds=3, method="dimlp")
    assert document == result.to_dict()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "fired.csv"), result.activations("pandas"))
    text = run_boxwood("evaluate", LOANS_CSV, *options, "--versus-method", "compact").stdout
    assert f"{document['summary']['assisted_fidelity']:.1%}" in text
    assert "'tree, dimlp' against 'tree, compact'" in text
    assert "--vote has its own" in run_boxwood("evaluate", LOANS_CSV, *options, "--vote", status=2).stderr


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("tree", {"folds": 1}, "from 2 to the number of rows"),
        ("tree", {"folds": 151}, "from 2 to the number of rows"),
        ("tree", {"repeats": 0}, "repeats is 0"),
        ("tree", {"folds": 2.5}, "expected an integer"),
        ("tree", {"max_rule": 3}, "no option 'max_rule'"),
        ("tree", {"versus": "forest"}, "versus is 'forest'; expected a dictionary"),
        ("forrest", {}, "did you mean 'forest'"),
        ("vote", {"method": "dimlp"}, "a vote requires the method 'compact'"),
        (LogisticRegression, {}, "not a learner"),
    ],
)
def test_evaluate_rejects_invalid_arguments(learner, options, message):
    with pytest.raises(boxwood.Error, match=message):
        boxwood.evaluate(learner, *make_three_class_data(), **options)

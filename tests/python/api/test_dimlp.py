"""DIMLP networks, the method `dimlp`, and trees as an interpretable MLP."""

import json
import os
import pickle
import subprocess
import sys

import boxwood
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from reference_rules import evaluate_conditions
from scipy.special import expit
from sklearn import ensemble, tree
from sklearn.datasets import load_wine
from sklearn.neural_network import MLPClassifier
from sklearn.utils.estimator_checks import check_estimator


def make_numeric_data(row_count=200, classes=3, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.standard_normal((row_count, 4)).round(2) * [1, 10, 1, 1], columns=list("abcd"))
    score = X.a + X.b * X.c / 10 + random.normal(0, 0.3, row_count)
    return X, np.digitize(score, np.quantile(score, np.linspace(0, 1, classes + 1)[1:-1]))


def make_mixed_data(row_count=200, seed=0):
    """Return data with missing values, infinities, a category, a boolean and a constant column."""
    X, y = make_numeric_data(row_count, seed=seed)
    random = np.random.default_rng(seed)
    X["kind"] = np.array(["p", "q", "r", "s", None], object)[(y + random.integers(0, 3, row_count)) % 5]
    X["flag"] = (y == 1) ^ (random.random(row_count) < 0.3)
    X["constant"] = 7.0
    X.loc[random.random(row_count) < 0.1 + 0.1 * y, "a"] = np.nan
    X.loc[[3, 4, 5], "d"] = [np.inf, -np.inf, -np.inf]
    return X, y


def make_classifier(**options):
    return boxwood.DimlpClassifier(**{"n_estimators": 4, "epochs": 100, **options})


def save_and_read_json(model, directory):
    model.save(directory / "model.json")
    return json.loads((directory / "model.json").read_text())


def test_classifier_passes_estimator_checks():
    check_estimator(boxwood.DimlpClassifier(3), on_skip=None)


def test_predict_proba_matches_published_formulas(tmp_path):
    X, y = make_numeric_data()
    classifier = make_classifier(hidden=11).fit(X, y)
    standardized = ((X - X.mean()) / X.std(ddof=0)).to_numpy()
    total = 0
    for network in save_and_read_json(classifier.model_, tmp_path)["networks"]:
        diagonal, hidden, output = (np.array(network[layer]) for layer in ("diagonal", "hidden", "output"))
        stairs = np.clip(np.floor(50 * (standardized * diagonal[0] + diagonal[1] + 5) / 10), 0, 50)
        total += expit(expit(expit(stairs / 5 - 5) @ hidden[:-1] + hidden[-1]) @ output[:-1] + output[-1])
    np.testing.assert_allclose(classifier.predict_proba(X), total / total.sum(axis=1, keepdims=True), atol=1e-4)
    assert (classifier.predict(X) == total.argmax(axis=1)).all()


@pytest.mark.parametrize("options", [{}, {"arcing": True}, {"batch_size": 1}, {"n_estimators": 1}], ids=str)
def test_classifier_matches_mlp_accuracy_on_interaction(options):
    X = np.random.default_rng(0).uniform(-1, 1, (1400, 3))
    y = X[:, 0] * X[:, 1] + X[:, 2] / 4 > 0
    classifier = make_classifier(epochs=400, hidden=8, **options).fit(X[:400], y[:400])
    baseline = MLPClassifier((8,), solver="lbfgs", alpha=0.1, max_iter=2000, random_state=0).fit(X[:400], y[:400])
    assert classifier.score(X[400:], y[400:]) > max(baseline.score(X[400:], y[400:]) - 0.02, 0.93)


@pytest.mark.parametrize("outliers", [[99_999], [1e300, -1e30, 1e6], [np.inf]], ids=str)
def test_input_scaling_ignores_outliers(tmp_path, outliers):
    X, _ = make_numeric_data(400)
    y, inliers = X.a > 0.5, X.a[len(outliers) :].copy()
    X.loc[: len(outliers) - 1, "a"] = outliers
    classifier = make_classifier().fit(X, y)
    scaling = save_and_read_json(classifier.model_, tmp_path)["inputs"][0]
    assert (scaling["mean"], scaling["deviation"]) == pytest.approx((inliers.mean(), inliers.std(ddof=0)))
    assert classifier.score(X, y) > 0.97


def test_smote_raises_rare_class_recall():
    X, y = make_numeric_data(1200, classes=12)
    y = y == 11
    recalls = [
        make_classifier(smote=smote).fit(X[:300], y[:300]).predict(X[300:][y[300:]]).mean() for smote in (False, True)
    ]
    assert recalls[1] > recalls[0] + 0.1


def test_save_and_pickle_preserve_probabilities(tmp_path):
    X, y = make_mixed_data()
    classifier = make_classifier().fit(X, y)
    classifier.model_.save(tmp_path / "model.json")
    new_rows = make_mixed_data(seed=1)[0].replace({"kind": {"p": "unseen"}})
    for copy in (boxwood.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(classifier))):
        np.testing.assert_array_equal(copy.predict_proba(new_rows), classifier.predict_proba(new_rows))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda model: model["networks"].clear(), "no network"),
        (lambda model: model["networks"][1]["hidden"].pop(), "network 2 has a layer of the wrong size"),
        (lambda model: model["networks"][0]["output"][1].pop(), "rows of different lengths"),
        (lambda model: model["networks"][0]["output"][1].__setitem__(0, 1e300), "out of range"),
        (lambda model: model["inputs"][0].update(feature=99), "feature index that is out of range"),
        (lambda model: model["inputs"][0].update(deviation=0), "positive standard deviation"),
        (lambda model: model["inputs"][0].update(reads="level", level=0), "is incompatible with"),
    ],
)
def test_load_rejects_corrupt_model_file(tmp_path, corrupt, message):
    document = save_and_read_json(make_classifier(epochs=1).fit(*make_numeric_data()).model_, tmp_path)
    corrupt(document)
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(boxwood.InputError, match=message):
        boxwood.load(tmp_path / "model.json")


def test_results_are_independent_of_thread_count_and_cpu(tmp_path):
    X, y = make_mixed_data(600)
    X.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    command = [sys.executable, "-m", "boxwood", "extract", "data.csv", "--target", "y", "--learner", "dimlp", "--smote"]
    command += ["--members", "4", "--epochs", "30", "--method", "dimlp", "--json", "--save-model", "model.json"]
    results = []
    for threads, environment in [("1", {}), ("3", {"BOXWOOD_BASELINE_CPU": "1"})]:
        process = subprocess.run(
            [*command, "--threads", threads],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            check=True,
        )
        results.append((process.stdout, (tmp_path / "model.json").read_text()))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_estimators": 0}, "n_estimators is 0"),
        ({"hidden": "many"}, "hidden is 'many'"),
        ({"hidden": 10**12}, "fewer networks or hidden units"),
        ({"batch_size": 9}, "batch_size is 9; expected an integer from 1 to 8"),
        ({"learning_rate": 0}, "learning_rate is 0"),
    ],
)
def test_fit_rejects_invalid_options(options, message):
    with pytest.raises(boxwood.OptionError, match=message):
        make_classifier(**options).fit(*make_numeric_data())


MODELS = {
    "bagging": (make_classifier, make_mixed_data),
    "arcing": (lambda: make_classifier(arcing=True), make_numeric_data),
    "forest": (lambda: boxwood.ForestClassifier(10), make_mixed_data),
    "boosting": (lambda: boxwood.BoostingClassifier(20), make_mixed_data),
    "scikit-learn's forest": (lambda: ensemble.RandomForestClassifier(10, random_state=0), make_numeric_data),
    "scikit-learn's boosting": (
        lambda: ensemble.GradientBoostingClassifier(n_estimators=10, random_state=0),
        make_numeric_data,
    ),
    "xgboost": (lambda: xgboost.XGBClassifier(n_estimators=10, n_jobs=1), make_numeric_data),
    "lightgbm": (lambda: lightgbm.LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1), make_numeric_data),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", MODELS)
def test_rules_are_pure_complete_and_irredundant(name, seed):
    make_model, make_data = MODELS[name]
    X, y = make_data(row_count=300, seed=seed)
    model = make_model().fit(X, y)
    predictions = model.predict(X)
    rules = boxwood.extract(model, X, method="dimlp", test_share=0)
    rule_documents = rules.to_dict()["rules"]
    masks = np.array([evaluate_conditions(rule["if"], X) for rule in rule_documents])
    assert masks.any(axis=0).all()
    assert (np.diff(masks.sum(axis=1)) <= 0).all()
    for rule, mask in zip(rule_documents, masks, strict=True):
        assert (predictions[mask] == rule["then"]).all()
        assert masks[:, mask].sum(axis=0).min() == 1
        for feature in {condition["feature"] for condition in rule["if"]}:
            relaxed_mask = evaluate_conditions(
                [condition for condition in rule["if"] if condition["feature"] != feature], X
            )
            assert (predictions[relaxed_mask] != rule["then"]).any()
    assert (rules.predict(X) == predictions).all()
    assert rules.to_dict()["otherwise"] == np.bincount(predictions).argmax()


def get_thresholds(rules):
    return {(condition["feature"], condition["value"]) for rule in rules.to_dict()["rules"] for condition in rule["if"]}


def test_rule_thresholds_are_network_hyperplanes():
    X, y = make_numeric_data()
    model = make_classifier().fit(X, y)
    for feature, threshold in get_thresholds(boxwood.extract(model, X, method="dimlp")):
        pair = (
            X[:2].assign(a=0.0, b=0.0, c=0.0, d=0.0).assign(**{feature: [threshold, np.nextafter(threshold, np.inf)]})
        )
        assert np.diff(model.predict_proba(pair), axis=0).any()


def test_stump_yields_two_rules_at_exact_threshold():
    X, y = make_numeric_data(classes=2)
    stump = tree.DecisionTreeClassifier(max_depth=1).fit(X, y)
    rules = boxwood.extract(stump, X, method="dimlp")
    assert (len(rules), rules.n_conditions) == (2, 2)
    [(feature, threshold)] = get_thresholds(rules)
    pair = X[:2].assign(**{feature: [threshold, np.nextafter(threshold, np.inf)]})
    assert list(stump.predict(pair)) == list(rules.predict(pair)) == [0, 1]


def test_constant_model_yields_one_unconditional_rule():
    X, y = make_numeric_data()
    rules = boxwood.extract(tree.DecisionTreeClassifier(min_samples_split=1000).fit(X, y), X, method="dimlp")
    assert (len(rules), rules.n_conditions) == (1, 0)


def test_extract_rejects_unsupported_models():
    X, y = make_numeric_data()
    with pytest.raises(boxwood.OptionError, match="classification only"):
        boxwood.extract(boxwood.TreeRegressor().fit(X, y), X, method="dimlp")
    with pytest.raises(boxwood.OptionError, match="needs the hyperplanes"):
        boxwood.extract(lambda rows: rows.a > 0, X, method="dimlp")


def test_compact_uses_fewer_conditions_than_dimlp():
    X, y = load_wine(return_X_y=True)
    model = make_classifier().fit(X, y)
    compact_rules = boxwood.extract(model, X, max_rules=3)
    assert compact_rules.n_conditions < boxwood.extract(model, X, method="dimlp").n_conditions
    assert compact_rules.summary["fidelity"] > 0.85


@pytest.mark.parametrize(
    ("trees", "classes"),
    [
        (tree.DecisionTreeClassifier(random_state=0), 3),
        (ensemble.RandomForestClassifier(6, random_state=0), 2),
        (ensemble.GradientBoostingClassifier(n_estimators=8, random_state=0), 2),
        (ensemble.GradientBoostingClassifier(n_estimators=8, random_state=0), 3),
        (ensemble.GradientBoostingRegressor(n_estimators=8, random_state=0), 9),
    ],
    ids=lambda value: str(value).split("(")[0],
)
def test_interpretable_mlp_matches_trees_around_thresholds(trees, classes):
    X, y = make_numeric_data(classes=classes)
    X = X.to_numpy()
    network = pickle.loads(pickle.dumps(boxwood.InterpretableMlp(trees.fit(X, y))))
    rows = []
    for index, step in enumerate(network.step_units):
        for value in np.nextafter(step.threshold, [-np.inf, step.threshold, np.inf]):
            rows.append(np.where(np.arange(4) == step.feature, value, X[index % len(X)]))
    rows = np.array(rows)
    method_name = "predict_proba" if hasattr(trees, "classes_") else "predict"
    np.testing.assert_allclose(
        getattr(network, method_name)(rows), getattr(trees, method_name)(rows), atol=1e-9, rtol=0
    )
    np.testing.assert_allclose(network.predict(rows), trees.predict(rows), atol=1e-9, rtol=0)


def test_interpretable_mlp_weights_reproduce_decision_function():
    X, y = make_numeric_data()
    trees = ensemble.GradientBoostingClassifier(n_estimators=5, random_state=0).fit(X, y)
    network = boxwood.InterpretableMlp(trees)
    steps = np.column_stack([X.iloc[:, step.feature] > step.threshold for step in network.step_units])
    outputs = np.tile(network.output_biases, (len(X), 1))
    for unit in network.and_units:
        outputs[:, unit.first_output] += expit(steps[:, unit.steps] @ unit.weights + unit.bias) * unit.coefficients[0]
    np.testing.assert_allclose(outputs, trees.decision_function(X), atol=1e-9, rtol=0)


def test_interpretable_mlp_supports_categories_and_missing_values():
    X, y = make_mixed_data()
    trees = boxwood.ForestClassifier(5).fit(X, y)
    network = boxwood.InterpretableMlp(trees)
    new_rows = make_mixed_data(seed=1)[0].replace({"kind": {"p": "unseen"}})
    np.testing.assert_allclose(network.predict_proba(new_rows), trees.predict_proba(new_rows), atol=1e-9, rtol=0)
    actual, expected = (boxwood.extract(model, X, method="dimlp") for model in (network, trees))
    assert actual.to_frame("pandas").equals(expected.to_frame("pandas"))
    np.testing.assert_allclose(actual.predict_proba(X), expected.predict_proba(X), atol=1e-9, rtol=0)
    with pytest.raises(boxwood.InputError, match="only trees"):
        boxwood.InterpretableMlp(make_classifier(epochs=1).fit(X, y))

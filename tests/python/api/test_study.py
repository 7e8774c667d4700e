"""The study against scikit-learn and SciPy on the same folds; the study command; the report, in a browser."""

import functools
import json
import pickle
import re

import boxwood
import numpy as np
import pandas as pd
import pytest
from cli_runner import run_boxwood
from external_tools import Browser
from scipy import stats
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.naive_bayes import CategoricalNB, GaussianNB

FAST_OPTIONS = {"folds": 3, "repeats": 2, "splits": 4, "max_depth": 3, "trees": 10}


def make_patients(row_count=180, classes=2):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(row_count, 5)).round(2), columns=list("abcde"))
    X["ward"] = random.choice(["east", "north", "west"], row_count)
    risk = X["b"] + 0.8 * X["d"] + (X["ward"] == "west") + random.normal(0, 0.6, row_count)
    names = ["well", "ill", "critical"][:classes]
    y = pd.qcut(risk, [0, 0.6, 1] if classes == 2 else [0, 0.5, 0.8, 1], names).astype(str)
    return X, y.rename("state")


X, Y = make_patients()


def find_result(document, classifier, features, depth=None, section="comparison"):
    key = classifier, features, depth
    return next(
        record for record in document[section] if (record["classifier"], record["features"], record["max_depth"]) == key
    )


def compute_reference_metrics(y_true, predictions, scores, labels):
    """`scores` has a column for each class."""

    def average_over_labels(metric):
        return np.mean([metric(y_true == label, predictions == label, scores[label]) for label in labels])

    return {
        "accuracy": metrics.accuracy_score(y_true, predictions),
        "precision": average_over_labels(
            lambda is_actual, is_predicted, _: metrics.precision_score(is_actual, is_predicted, zero_division=0)
        ),
        "sensitivity": average_over_labels(
            lambda is_actual, is_predicted, _: metrics.recall_score(is_actual, is_predicted)
        ),
        "specificity": average_over_labels(
            lambda is_actual, is_predicted, _: metrics.recall_score(~is_actual, ~is_predicted)
        ),
        "mcc": metrics.matthews_corrcoef(y_true, predictions),
        "kappa": metrics.cohen_kappa_score(y_true, predictions),
        "auc": average_over_labels(lambda is_actual, _, score: metrics.roc_auc_score(is_actual, score)),
    }


@functools.cache
def get_feature_order(plan, job):
    return plan.run(job).order


def replay_folds(plan, jobs, X, y, estimator, features):
    """Yield the labels, predictions and scores of each job, computed by calling `estimator` directly."""
    for job in jobs:
        is_test = np.isin(np.arange(len(y)), plan.test_rows(job))
        rows = X.iloc[:, sorted(get_feature_order(plan, job)[:features])]
        rows = rows if hasattr(estimator, "_learner") else pd.get_dummies(rows)
        scores = estimator.fit(rows[~is_test], y[~is_test]).predict_proba(rows[is_test])
        yield y[is_test], estimator.predict(rows[is_test]), pd.DataFrame(scores, columns=estimator.classes_)


@pytest.mark.parametrize(
    ("classes", "positive", "labels"),
    [(2, None, ["ill"]), (3, None, ["well", "ill", "critical"]), (3, "well", ["well"])],
)
def test_metrics_match_scikit_learn_on_same_folds(classes, positive, labels):
    X, y = make_patients(classes=classes)
    options = FAST_OPTIONS | {"positive": positive, "repeats": 1}
    document = boxwood.study(X, y, [GaussianNB()], **options).to_dict()
    plan = boxwood.StudyPlan(X, y, [], **options)
    assert sorted(np.concatenate([plan.test_rows(job) for job in range(3)])) == list(range(len(y)))
    assert len(plan.test_rows(3)) == 0.3 * len(y)
    for actual, jobs, estimator in [
        (find_result(document, "GaussianNB", 4), range(3), GaussianNB()),
        (find_result(document, "cart", 6, 3), range(3), boxwood.CartClassifier(max_depth=3)),
        (find_result(document, "ctree", 2, 2, "curves"), range(3, 7), boxwood.CtreeClassifier(max_depth=2)),
    ]:
        folds = replay_folds(plan, jobs, X, y, estimator, actual["features"])
        for name, values in pd.DataFrame(compute_reference_metrics(*fold, labels) for fold in folds).items():
            distribution = actual["metrics"][name]
            margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
            assert distribution["mean"] == pytest.approx(values.mean())
            assert distribution["interval"] == pytest.approx([values.mean() - margin, values.mean() + margin])
            assert distribution["quartiles"] == pytest.approx(np.quantile(values, [0, 0.25, 0.5, 0.75, 1]))


def test_model_selection_uses_corrected_t_test():
    X, y = make_patients(600)
    options = FAST_OPTIONS | {"repeats": 5, "max_depth": 2, "order": ["b", "d", "ward"]}
    learners = {"LinearDiscriminantAnalysis": lambda _: LinearDiscriminantAnalysis()}
    learners |= {"cart": lambda depth: boxwood.CartClassifier(max_depth=depth)}
    learners |= {"ctree": lambda depth: boxwood.CtreeClassifier(max_depth=depth)}
    document = boxwood.study(X, y, LinearDiscriminantAnalysis(), **options).to_dict()
    plan = boxwood.StudyPlan(X, y, [], **options)
    results = []
    for record in document["comparison"]:
        folds = replay_folds(
            plan, range(15), X, y, learners[record["classifier"]](record["max_depth"]), record["features"]
        )
        aucs = np.array([metrics.roc_auc_score(y_true == "ill", scores["ill"]) for y_true, _, scores in folds])
        assert record["metrics"]["auc"]["deviation"] == pytest.approx(aucs.reshape(5, 3).mean(axis=1).std(ddof=1))
        results.append((record, aucs))
    for suffix, entries in [("", results), ("_tree", [entry for entry in results if entry[0]["leaves"]])]:
        best, best_aucs = max(entries, key=lambda entry: entry[1].mean())
        equivalent = []
        for record, aucs in entries:
            differences = best_aucs - aucs
            low = differences.mean() - stats.t.ppf(0.975, 14) * differences.std(ddof=1) * np.sqrt(1 / 15 + 1 / 2)
            equivalent += [(record, low)] if low <= 0 else []
        smallest, low = min(equivalent, key=lambda entry: (entry[0]["leaves"] or np.inf, entry[0]["features"]))
        assert len(equivalent) < len(entries)
        assert document[f"best{suffix}"] == best
        assert document[f"smallest{suffix}"].pop("shortfall")["interval"][0] == pytest.approx(low)
        assert document[f"smallest{suffix}"] == smallest


def test_reported_tree_is_smallest_model_when_that_is_tree():
    iris = load_iris()
    options = FAST_OPTIONS | {"folds": 4, "repeats": 10, "order": [3, 2]}
    document = boxwood.study(iris.data, iris.target, LinearDiscriminantAnalysis(), **options).to_dict()
    reported, smallest, among_trees = (document[key]["metrics"] for key in ("tree", "smallest", "smallest_tree"))
    assert reported == smallest != among_trees


def test_study_selects_stump_when_one_split_suffices():
    matrix = X.iloc[:, :5].round().to_numpy()
    y = matrix[:, 3] > 0
    result = boxwood.study(matrix, y, "forest", **FAST_OPTIONS)
    smallest = result.to_dict()["smallest"]
    assert (smallest["leaves"], smallest["features"], smallest["max_depth"]) == (2, 1, 1)
    assert np.array_equal(result.tree.predict(matrix), y)
    assert result.to_dict()["inclusion"][0] == {"feature": "x3", "shares": [1, 1, 1]}


def test_tree_branches_parse_as_equivalent_rules(tmp_path):
    random = np.random.default_rng(1)
    rows = pd.DataFrame({"code": random.choice(list("abcdefgh"), 600), "size": random.integers(0, 9, 600)})
    rows = rows.mask(random.random(rows.shape) < 0.1)
    y = np.where(rows["code"].isin(["a", "b"]), "x", np.where(rows["size"] < 4, "y", "z"))
    result = boxwood.study(rows, y, [], **FAST_OPTIONS)
    path, rules, sizes = [], [], []
    for branch in result.to_dict()["tree"]["branches"]:
        path[branch["depth"] :] = [branch["if"]]
        if "then" in branch:
            rules.append(f"if {' and '.join(path)} then {branch['then']}")
            sizes.append((branch["then"], branch["rows"], branch["right"]))
    (tmp_path / "rules.txt").write_text("\n".join([*rules, "otherwise none"]))
    predictions = boxwood.load(tmp_path / "rules.txt").predict(rows)
    assert np.array_equal(predictions, result.tree.predict(rows))
    assert sorted(sizes) == [
        (name, (predictions == name).sum(), (y[predictions == name] == name).sum()) for name in "xyz"
    ]


def test_ranking_does_not_see_test_rows():
    plan = boxwood.StudyPlan(X, Y, [], **FAST_OPTIONS)
    leaking = X.copy()
    rows = plan.test_rows(0)
    leaking.loc[rows, "a"] = 100.0 * (Y[rows] == "ill")
    leaking_plan = boxwood.StudyPlan(leaking, Y, [], **FAST_OPTIONS)
    assert leaking_plan.run(0).order == plan.run(0).order
    assert leaking_plan.run(1).order != plan.run(1).order


def test_jobs_are_independent_of_order_and_pickling():
    classifiers = [RidgeClassifier(), boxwood.ForestClassifier(5), "boosting"]
    plan = pickle.loads(pickle.dumps(boxwood.StudyPlan(X, Y, classifiers, **FAST_OPTIONS)))
    results = [pickle.loads(pickle.dumps(plan.run(job, threads=1))) for job in reversed(range(len(plan)))]
    document = plan.merge(results).to_dict()
    assert document == boxwood.study(X, Y, classifiers, **FAST_OPTIONS, threads=3).to_dict()
    assert find_result(document, "RidgeClassifier", 6)["metrics"]["auc"]["mean"] > 0.9  # by its decision function
    with pytest.raises(boxwood.InputError, match="10 jobs; expected one result per job"):
        plan.merge([results[0], *results[:-1]])


def test_default_classifiers_accept_text_and_missing_values():
    incomplete = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
    classifiers = boxwood.default_classifiers()
    for classifier in classifiers.values():
        if hasattr(classifier, "n_estimators"):
            classifier.n_estimators = 5
    document = boxwood.study(incomplete, Y, classifiers, **FAST_OPTIONS | {"folds": 2, "repeats": 1}).to_dict()
    assert document["failures"] == []
    assert len(classifiers) == 19
    assert all(find_result(document, name, 6)["metrics"]["auc"]["mean"] > 0.6 for name in classifiers)
    assert classifiers.keys() - boxwood.default_classifiers(20_000).keys() == {"SVC linear", "SVC RBF"}
    assert boxwood.default_classifiers(10_000)["dimlp"] == "dimlp"
    assert [boxwood.default_classifiers(rows)["dimlp"].n_estimators for rows in (50_000, 10**6)] == [5, 3]


class InvalidLabelClassifier(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), 7)


def test_study_omits_and_reports_failing_classifier(caplog):
    result = boxwood.study(X, Y, [CategoricalNB(), InvalidLabelClassifier(), "cart", "cart"], **FAST_OPTIONS)
    assert {record["classifier"] for record in result.to_dict()["comparison"]} == {"cart", "cart (2)", "ctree"}
    for text in (str(result), caplog.text):
        assert "CategoricalNB on 6 features is left out: it raised ValueError: Negative values" in text
        assert "InvalidLabelClassifier on 2 features is left out: it did not predict a valid class for each row" in text


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (Y.mask(Y.index < 5, "rare"), {"folds": 6}, "'rare' of 'state' has 5 rows.*use at most 5 folds"),
        (Y.mask(Y.index < 1, "rare"), {}, "'rare' of 'state' has 1 row, and a study needs 4"),
        (X["a"], {}, "is a regression target"),
        (Y, {"folds": 1}, "folds is 1; expected an integer from 2"),
        (Y, {"splits": 1}, "splits is 1; expected an integer from 2"),
        (Y, {"max_depth": 0}, "max_depth is 0; expected an integer from 1 to 30"),
        (Y, {"metric": "acuracy"}, "did you mean 'accuracy'"),
        (Y, {"positive": "sick"}, "no class 'sick'"),
        (Y, {"order": ["wards"]}, "did you mean 'ward'"),
        (Y, {"order": ["a", "a"]}, "'a' twice"),
        (Y, {"classifiers": [LinearRegression()]}, "LinearRegression is a regressor"),
        (Y, {"classifiers": GaussianNB}, "is not a learner"),
        (Y, {"classifiers": "forrest"}, "did you mean 'forest'"),
    ],
)
def test_study_rejects_invalid_arguments(y, options, message):
    with pytest.raises(boxwood.Error, match=message):
        boxwood.study(X, y, **{"classifiers": []} | options)


def test_study_command_matches_python_api(tmp_path):
    X.join(Y).to_csv(data := tmp_path / "rows.csv", index=False)
    table = boxwood.read_table(data)
    result = boxwood.study(table.drop("state"), table["state"], ["cart", "boosting"], **FAST_OPTIONS)
    command = ["study", data, "--target", "state", "--learners", "cart,boosting", "-o", tmp_path / "page.html"]
    command += [argument for name, value in FAST_OPTIONS.items() for argument in (f"--{name.replace('_', '-')}", value)]
    assert json.loads(run_boxwood(*command, "--json").stdout) == result.to_dict()
    process = run_boxwood(*command, "--csv", tmp_path / "all.csv", "--save-model", tmp_path / "tree.json")
    assert process.stdout == f"{result}\n"
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "all.csv"), result.to_frame("pandas"))
    assert np.array_equal(boxwood.load(tmp_path / "tree.json").predict(X), result.tree.predict(X))
    result.report(tmp_path / "same.html")
    assert (tmp_path / "same.html").read_text() == (tmp_path / "page.html").read_text()


def test_report_plots_metrics_and_escapes_text(tmp_path):
    markup = "</script><img src=x onerror=alert(1)>"
    rows = X.rename(columns={"b": markup}).assign(
        ward=X["ward"].mask(X.index < 2, "a rare name").mask(X.index > 170),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(X.index, "D"),
        empty=np.nan,
    )
    result = boxwood.study(rows, Y, {markup: GaussianNB(), "cart": "cart"}, **FAST_OPTIONS)
    result.report(page := tmp_path / "study.html")
    browser = Browser(tmp_path / "profile")
    try:
        browser.open(page)
        assert not re.search("undefined|NaN|null", browser.evaluate("document.querySelector('main').innerHTML"))
        assert not browser.get_events("Log.entryAdded")
        assert browser.get_texts("#ranking td:first-child") == result.ranking.subsets[-1]
        assert browser.get_texts("#conclusion p")[0] in str(result)
        assert browser.evaluate("document.images.length") == 0
        assert browser.get_texts("#chosen .test") == [branch["if"] for branch in result.to_dict()["tree"]["branches"]]
        assert len(browser.get_texts("#best-trees .outline")) == 6
        assert len(browser.get_texts("#curves .dot")) == 2 * 3 * 3

        count = ((rows["ward"] == "west") & (Y == "ill")).sum()
        cells = browser.get_texts("#distributions title")
        assert any(text.startswith(f"west: {count} rows of ill") for text in cells)
        assert {text.split(":")[0] for text in cells} >= {"(others)", "(missing)"}
        plotted = browser.evaluate("data.distributions.find(one => one.feature === 'd')")
        values = X["d"][Y == "ill"]
        bandwidth = 0.9 * min(values.std(), stats.iqr(values) / 1.34) * len(values) ** -0.2
        expected = stats.gaussian_kde(values, bandwidth / values.std())(np.linspace(*plotted["range"], 96))
        np.testing.assert_allclose(plotted["densities"][0], expected, rtol=1e-3, atol=1e-6)

        browser.evaluate("document.querySelector('#boxes select').focus()")
        browser.press_key("ArrowDown")
        precision = find_result(result.to_dict(), markup, 8)["metrics"]["precision"]["mean"]
        assert f"{markup} on 8 features: mean {precision:.3f}" in browser.get_texts("#boxes .card:first-child title")
        browser.open(page, width=380)
        assert browser.evaluate("document.documentElement.scrollWidth") == 380
    finally:
        browser.close()


def test_study_outputs_omit_rare_levels(tmp_path):
    names = [f"common{index % 4}" for index in range(200)] + [f"patient{index}" for index in range(30)]
    X = pd.DataFrame({"name": names, "age": np.arange(230) % 7})
    y = [int(name[-1]) % 2 for name in names]
    result = boxwood.study(X, y, ["cart"], repeats=1, splits=2, trees=2, max_depth=2)
    result.report(tmp_path / "study.html")
    assert "rare level" in str(result)
    assert "patient" not in str(result) + str(result.to_dict()) + (tmp_path / "study.html").read_text()

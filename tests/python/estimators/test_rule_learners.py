"""Skope-Rules, BruteDL and the rule-set estimators, against reference implementations and known concepts."""

import itertools
import json
import pickle
import sqlite3
from functools import cache

import boxwood
import numpy as np
import pandas as pd
import pytest
from cli_runner import run_boxwood
from repository_paths import LOANS_CSV
from scipy.stats import chi2_contingency
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

VALUES = {"a": "pqr", "b": "pqr", "c": "pq", "d": "pqrs", "n": (1, 2, 3, 4)}
GRID = pd.DataFrame(itertools.product(*VALUES.values()), columns=list(VALUES))


def make_noisy_sample(seed, class_count):
    generator = np.random.default_rng(seed)
    X = GRID.sample(90 + 20 * seed, replace=True, random_state=seed).reset_index(drop=True)
    y = ((X.a == X.b) | ((X.n > 2) & (X.c == "p"))).to_numpy(int) + (class_count > 2) * (X.d == "s").to_numpy(int)
    return X, np.where(generator.random(len(X)) < 0.15, generator.integers(0, class_count, len(X)), y)


@cache
def is_significantly_different(rows, hits, narrow_rows, narrow_hits):
    table = np.array([[narrow_hits, narrow_rows - narrow_hits], [hits - narrow_hits, rows - hits]])
    table[1, 1] -= table[0, 1]
    return table.sum(0).all() and table.sum(1).all() and chi2_contingency(table, correction=False).pvalue < 0.01


class ReferenceBruteDL:
    """Evaluates every conjunction of up to three antecedents by the definitions, without pruning."""

    def __init__(self, X, y, min_cover):
        self.y, self.class_count = y, y.max() + 1
        queries = []
        for name in "abcd":
            levels = sorted(VALUES[name], key=lambda level, name=name: (-(X[name] == level).sum(), level))
            queries += [f"{name} {op} '{level}'" for op in ["==", "!="][: len(levels) - 1] for level in levels]
        queries += [f"n <= {bound}" for bound in (1, 2, 3)] + [f"n > {bound}" for bound in (3, 2, 1)]
        self.passes, self.grid = (np.array([rows.eval(query) for query in queries]) for rows in (X, GRID))
        rules = [rule for size in (1, 2, 3) for rule in itertools.combinations(range(len(queries)), size)]
        rules = [rule for rule in rules if self.get_covered_rows(rule).sum() >= min_cover]
        self.ranked = sorted(rules, key=lambda rule: -self.compute_laplace_accuracy(self.get_covered_rows(rule)))

    def get_covered_rows(self, rule):
        return self.passes[list(rule)].all(axis=0)

    def get_majority_label(self, rows):
        return np.bincount(self.y[rows]).argmax()

    def count_rows_and_hits(self, rows, label):
        return int(rows.sum()), int((self.y[rows] == label).sum())

    def compute_laplace_accuracy(self, rows):
        return (np.bincount(self.y[rows]).max() + 1) / (rows.sum() + self.class_count)

    def count_generalizations(self, rule):
        """Returns the (rows, hits) counts of `rule`, and those of `rule` without each antecedent."""
        label = self.get_majority_label(self.get_covered_rows(rule))
        general_counts = [
            self.count_rows_and_hits(self.get_covered_rows(rest), label)
            for rest in itertools.combinations(rule, len(rule) - 1)
        ]
        return self.count_rows_and_hits(self.get_covered_rows(rule), label), general_counts

    def is_homogeneous(self, rule):
        rows = self.get_covered_rows(rule)
        label = self.get_majority_label(rows)
        return not any(
            is_significantly_different(
                *self.count_rows_and_hits(rows, label), *self.count_rows_and_hits(rows & condition_mask, label)
            )
            for condition_mask in self.passes
        )

    def get_default_rows(self, rules):
        remaining = ~np.any([np.zeros(len(self.y), bool), *map(self.get_covered_rows, rules)], axis=0)
        return remaining if remaining.any() else ~remaining

    def find_best_rules(self):
        best, unassigned = [], np.ones(len(self.y), bool)
        for rule in self.ranked:
            if (unassigned & self.get_covered_rows(rule)).any():
                rule_counts, general_counts = self.count_generalizations(rule)
                if all(
                    is_significantly_different(*counts, *rule_counts) for counts in general_counts
                ) and self.is_homogeneous(rule):
                    best.append(rule)
                    unassigned &= ~self.get_covered_rows(rule)
        return best

    def add_further_rules(self, best):
        further, min_accuracy = [], self.compute_laplace_accuracy(self.get_default_rows(best))
        for rule in itertools.takewhile(
            lambda rule: self.compute_laplace_accuracy(self.get_covered_rows(rule)) > min_accuracy, self.ranked
        ):
            if not any(set(earlier) <= set(rule) for earlier in best):
                rule_counts, general_counts = self.count_generalizations(rule)
                if all(rows not in (rule_counts[0], hits) for rows, hits in general_counts) and self.is_homogeneous(
                    rule
                ):
                    further.append(rule)
        rules = list(best)
        for rule in further[:1000]:
            if not any(set(earlier) <= set(rule) for earlier in rules):
                rules.append(rule)
        return rules

    def assert_equals(self, actual, rules, default_rows):
        fires = np.array([*(self.grid[list(rule)].all(axis=0) for rule in rules), np.ones(len(GRID), bool)])
        labels = np.array(
            [
                *(self.get_majority_label(self.get_covered_rows(rule)) for rule in rules),
                self.get_majority_label(default_rows),
            ]
        )
        assert len(actual) == len(rules)
        np.testing.assert_array_equal(actual.deciding_rule(GRID), (fires.argmax(axis=0) + 1) % (len(rules) + 1))
        assert [*(rule["then"] for rule in actual.to_dict()["rules"]), actual.to_dict()["otherwise"]] == list(labels)


@pytest.mark.parametrize(("seed", "class_count", "min_cover"), [(0, 2, 1), (1, 3, 1), (3, 3, 20)])
def test_brutedl_pruning_matches_exhaustive_search(seed, class_count, min_cover):
    X, y = make_noisy_sample(seed, class_count)
    reference = ReferenceBruteDL(X, y, min_cover)
    best = reference.find_best_rules()
    longer = reference.add_further_rules(best)
    assert 2 < len(best) < len(longer)

    def fit_rules(**options):
        return boxwood.BruteDLClassifier(max_depth=3, min_cover=min_cover, **options).fit(X, y).rules_

    reference.assert_equals(fit_rules(), best, reference.get_default_rows(best))
    reference.assert_equals(fit_rules(plus=True), longer, reference.get_default_rows(best))
    reference.assert_equals(fit_rules(plus=True, recompute_default=True), longer, reference.get_default_rows(longer))


def test_brutedl_reports_exhausted_node_budget(caplog):
    X, y = make_noisy_sample(0, 2)
    short = boxwood.BruteDLClassifier(max_depth=1).fit(X, y).rules_
    assert short.summary["shortfalls"] == [] == caplog.messages
    partial = boxwood.BruteDLClassifier(max_nodes=600).fit(X, y).rules_
    (message,) = pickle.loads(pickle.dumps(partial)).summary["shortfalls"]
    assert "partial" in message
    assert "not all of 2 conditions" in message
    assert message in caplog.text
    assert message in str(partial)
    result = boxwood.evaluate(boxwood.BruteDLClassifier(max_nodes=600), X, y, folds=3)
    assert "'brutedl' missed a target in 3 of 3 folds" in str(result)


def run_reference_skope(X, y, rows, seed):
    """Returns a mask of the `rows` in any scikit-learn leaf that qualifies out of bag, and the count of such leaves."""
    generator = np.random.default_rng(seed)
    fires, covers = np.zeros(len(rows), bool), set()
    for _ in range(30):
        train, out_of_bag = np.split(generator.permutation(len(X)), [len(X) * 4 // 5])
        tree = DecisionTreeClassifier(max_depth=3, random_state=int(train[0])).fit(X[train], y[train])
        leaves, row_leaves = tree.apply(X[out_of_bag]), tree.apply(rows)
        for leaf in np.unique(leaves):
            hits = y[out_of_bag][leaves == leaf]
            if len(hits) > 1 and hits.mean() >= 0.9 and hits.sum() >= 0.1 * y[out_of_bag].sum():
                fires |= row_leaves == leaf
                covers.add((row_leaves == leaf).tobytes())
    return fires, len(covers)


def test_skope_matches_scikit_learn_reference():
    generator = np.random.default_rng(0)
    rows = generator.integers(0, 10, (6000, 5)).astype(float)
    labels = rows[:, 0] + rows[:, 1] + rows[:, 2] / 2 + generator.normal(0, 1.5, len(rows)) > 13
    X, y = rows[:600], labels[:600]
    fires, counts = zip(*(run_reference_skope(X, y, rows, seed) for seed in range(30)), strict=True)
    options = {"min_precision": 0.9, "min_recall": 0.1}
    fitted = [boxwood.SkopeRulesClassifier(15, **options, random_state=seed).fit(X, y) for seed in range(90)]
    positive_rate = np.mean([estimator.predict(rows) for estimator in fitted], axis=0)
    assert np.abs(positive_rate - np.mean(fires, axis=0)).mean() < 0.03 < positive_rate.mean() / 10
    assert np.mean([len(estimator.rules_) for estimator in fitted]) == pytest.approx(np.mean(counts), rel=0.15)


def test_skope_deduplicates_sorts_and_omits_unneeded_missing_conditions():
    X = pd.concat([GRID] * 3, ignore_index=True)
    X["n"] = X["n"].mask(X["n"] == 4)
    y = np.where(X["n"].isna() | ((X["a"] == "p") & (X["c"] == "q")), "rare", "usual")
    rules = boxwood.SkopeRulesClassifier().fit(X, y).rules_.to_frame("pandas")
    assert list(rules["if"]) == ["n is missing", "n is not missing and a = p and c = q", "otherwise"]
    assert list(rules["then"]) == ["rare", "rare", "usual"]
    assert boxwood.SkopeRulesClassifier(positive="usual").fit(X, y).rules_.to_dict()["otherwise"] == "rare"


def test_rule_set_classifier_recovers_noisy_one_hot_concept():
    generator = np.random.default_rng(0)
    X = pd.get_dummies(pd.DataFrame({"x": generator.random(3000), "kind": generator.choice(list("abcd"), 3000)}))
    concept = (X["x"] > 0.7) | (X["kind_b"] & (X["x"] > 0.2))
    y = concept ^ (generator.random(3000) < 0.1)
    fitted = boxwood.RuleSetClassifier().fit(X[:400], y[:400])
    assert fitted.score(X[400:], concept[400:]) > 0.95
    assert fitted.rules_.n_conditions <= 12
    assert fitted.rules_.summary["rule_accuracy"] == pytest.approx(fitted.score(X[:400], y[:400]))
    assert fitted.predict_proba(X[400:])[concept[400:], 1].mean() == pytest.approx(0.9, abs=0.07)


def test_rule_set_regressor_outperforms_larger_tree():
    X, y = make_friedman1(1500, 6, noise=1, random_state=0)
    rules, tree = boxwood.RuleSetRegressor(max_rules=12), boxwood.TreeRegressor(max_leaf_nodes=14)
    rules_score, tree_score = (estimator.fit(X[:500], y[:500]).score(X[500:], y[500:]) for estimator in (rules, tree))
    assert len(rules.rules_) <= 12
    assert rules_score > tree_score


@pytest.mark.parametrize(
    "estimator",
    [
        boxwood.SkopeRulesClassifier(),
        boxwood.BruteDLClassifier(max_depth=2),
        boxwood.BruteDLClassifier(plus=True, max_nodes=100_000),
        boxwood.RuleSetClassifier(price=0.016),
        boxwood.RuleSetRegressor(price=0.016),
    ],
    ids=str,
)
def test_estimator_checks(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        (["skope", "--min-precision", 0.8, "--trees", 5], boxwood.SkopeRulesClassifier(5, min_precision=0.8)),
        (["brutedl", "--max-depth", 2], boxwood.BruteDLClassifier(max_depth=2)),
        (
            ["brutedl+", "--max-depth", 2, "--min-cover", 9],
            boxwood.BruteDLClassifier(plus=True, max_depth=2, min_cover=9),
        ),
        (["ruleset", "--max-rules", 3], boxwood.RuleSetClassifier(max_rules=3)),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_train_command_matches_estimator_and_exports(options, estimator, tmp_path):
    frame = pd.read_csv(LOANS_CSV)[:300]
    data, path = tmp_path / "loans.csv", tmp_path / "rules.json"
    frame.to_csv(data, index=False)
    X, y = frame.drop(columns="outcome"), frame["outcome"]
    output = run_boxwood("train", data, "--target", "outcome", "--learner", *options, "--threads", 3, "-o", path)
    rules = boxwood.load(path)
    assert rules.to_dict()["rules"] == estimator.set_params(n_jobs=1).fit(X, y).rules_.to_dict()["rules"]
    assert f"Accuracy: {100 * estimator.score(X, y):.1f}%" in output.stdout

    expected = list(estimator.predict(X))
    assert len(set(expected)) == 2
    assert list(boxwood.RuleSet.from_text(output.stdout).predict(X)) == expected
    database = sqlite3.connect(":memory:")
    X.to_sql("data", database)
    assert list(pd.read_sql(rules.export("sql"), database)["prediction"]) == expected
    for target in ("text", "markdown", "csv", "sql", "sql-monitor", "python", "c", "cpp", "java"):
        assert "the model" not in rules.export(target).lower()


def test_evaluate_and_extract_use_learned_rules():
    X, y = make_noisy_sample(4, 2)
    estimator = boxwood.BruteDLClassifier(max_depth=2)
    plan = boxwood.EvaluationPlan(estimator, X, y, folds=3, versus={"learner": "cart", "method": "paths"})
    result = plan.merge(pickle.loads(pickle.dumps(plan.run(job))) for job in range(3))
    for job, measures in enumerate(result.to_dict()["setups"][0]["folds"]):
        test = np.isin(X.index, plan.test_rows(job))
        estimator.fit(X[~test], y[~test])
        assert measures["rule_accuracy"] == pytest.approx(estimator.score(X[test], y[test]))
        assert (measures["conditions"], measures["fidelity"]) == (estimator.rules_.n_conditions, None)
    assert "'brutedl' against 'cart, paths'" in str(result)
    sizes = boxwood.evaluate(boxwood.RuleSetRegressor(max_rules=1), X, y, folds=2, versus={"max_rules": 2}).to_frame()
    assert list(sizes["rules"]) == [1, 1, 2, 2]

    output = run_boxwood("extract", LOANS_CSV, "--target", "outcome", "--learner", "skope", "--json").stdout
    document = json.loads(output)
    assert (document["made"]["method"], document["summary"]["rows"]) == ("skope", 400)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["purpose", "--learner", "skope"], "Skope-Rules describes one of two classes, but 'purpose' has"),
        (["amount", "--learner", "skope"], "'amount' is a regression target"),
        (["amount", "--learner", "brutedl"], "BruteDL supports classification only"),
        (["outcome", "--learner", "brutedl", "--weight", "debt_to_income"], "weights must be integers"),
        (["outcome", "--learner", "brutedl", "--recompute-default"], "use brutedl+"),
        (["outcome", "--learner", "skope", "--rules-for", "defualt"], "did you mean 'default'?"),
        (["outcome", "--learner", "skope", "--max-rules", 3], "finds rules in its own way"),
        (["outcome", "--learner", "cart", "--max-rules", 3], "gives a model and no rules"),
        (["outcome", "--learner", "ruleset", "--method", "dimlp"], "by the method compact"),
    ],
)
def test_train_reports_unsupported_input(options, message, tmp_path):
    assert message in run_boxwood("train", LOANS_CSV, "--target", *options, "-o", tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()


def test_study_accepts_rule_learners_and_evaluate_warns_of_rare_class(caplog):
    X, y = make_noisy_sample(4, 2)
    classifiers = {"skope": "skope", "rules": boxwood.RuleSetClassifier(price=0.016)}
    assert "rules" in str(boxwood.study(X, y, classifiers=classifiers, folds=2, repeats=1, splits=2))
    boxwood.evaluate("ctree", X, np.r_[2, 2, y[2:]], folds=3, method="paths")
    assert "the class '2' has 2 rows, so not all of the 3 folds test it" in caplog.text


def test_skope_reports_when_no_rule_qualifies():
    X, y = make_noisy_sample(0, 2)
    fitted = boxwood.SkopeRulesClassifier(max_depth=1, min_precision=1, min_recall=1).fit(X, y)
    assert "No rule for" in fitted.rules_.summary["shortfalls"][0]
    assert set(fitted.predict(X)) == {np.bincount(y).argmax()}

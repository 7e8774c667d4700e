"""The compact method, on models whose exact rules are known."""

import boxwood
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, make_classification
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def make_normal_frame(row_count, column_count, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(row_count, column_count))).add_prefix("x")


def get_condition_sets(rules):
    """Return each rule as a (prediction, set of conditions) pair."""
    frame = rules.to_frame("pandas")[:-1]
    return {
        (prediction, frozenset(text.split(" and ")))
        for text, prediction in zip(frame["if"], frame["then"], strict=True)
    }


def get_features(rule):
    return {condition["feature"] for condition in rule["if"]}


@pytest.fixture(scope="module")
def cancer():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    return RandomForestClassifier(30, random_state=0).fit(X, y), X, y


@pytest.mark.parametrize("seed", range(3))
def test_extract_recovers_exact_rules(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(18, 90, 3000),
            "ratio": random.uniform(0, 1, 3000),
            "city": random.choice(["Oslo", "Rome", "Lima", "Pune", "Kyiv"], 3000),
            "member": random.random(3000) < 0.4,
            "income": np.where(random.random(3000) < 0.1, np.nan, random.integers(0, 200, 3000)),
            "noise": random.normal(size=3000),
        }
    )

    def model(X):
        first = (X.age > 60) & (X.ratio <= 0.35)
        second = X.city.isin(["Lima", "Oslo"]) & X.member & ~(X.income > 50)
        return np.where(first | second | ((X.ratio > 0.9) & (X.ratio <= 0.95)), "flag", "pass")

    rules = boxwood.extract(model, X, seed=seed)
    assert get_condition_sets(rules) == {
        ("flag", frozenset({"age > 60", "ratio <= 0.35"})),
        ("flag", frozenset({"city in {Lima, Oslo}", "member = true", "(income <= 50 or missing)"})),
        ("flag", frozenset({"0.9 < ratio <= 0.95"})),
    }
    assert rules.n_conditions == 9
    assert rules.summary["fidelity"] == 1


@pytest.mark.parametrize("seed", range(8))
def test_extract_recovers_random_rules_within_original_size(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.integers(0, 10, (4000, 8))).add_prefix("x")
    boxes = [
        [
            (column, random.integers(3, 7), random.random() < 0.5)
            for column in random.choice(X.columns, 3, replace=False)
        ]
        for _ in range(3)
    ]

    def model(X):
        return np.any(
            [np.all([(X[name] > threshold) == is_above for name, threshold, is_above in box], 0) for box in boxes], 0
        )

    rules = boxwood.extract(model, X)
    new_rows = pd.DataFrame(random.integers(0, 10, (20000, 8))).add_prefix("x")
    np.testing.assert_array_equal(rules.predict(new_rows), model(new_rows))
    assert len(rules) + rules.n_conditions <= 12


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (lambda X: X.a.between(10, 30) | X.a.between(35, 50), [{"10 <= a <= 30"}, {"35 <= a <= 50"}]),
        (lambda X: (X.a > 70) & ((X.b <= 80) | (X.c <= 70)), [{"a > 70", "b <= 80"}, {"a > 70", "c <= 70"}]),
    ],
    ids=["a gap", "a corner"],
)
@pytest.mark.parametrize("seed", range(3))
def test_extract_preserves_gaps_between_regions(model, expected, seed):
    X = pd.DataFrame(np.random.default_rng(seed).integers(0, 100, (4000, 3)), columns=list("abc"))
    assert get_condition_sets(boxwood.extract(model, X, otherwise=False, seed=seed)) == {
        (True, frozenset(conditions)) for conditions in expected
    }


def test_extract_recovers_step_function_values():
    X = make_normal_frame(2000, 3)
    rules = boxwood.extract(lambda X: np.where(X.x0 > 0.5, 12.345, np.where(X.x1 > 1, -3.5, 0.25)), X)
    new_rows = make_normal_frame(5000, 3, seed=1)
    assert len(rules) == 2
    np.testing.assert_array_equal(
        rules.predict(new_rows), np.where(new_rows.x0 > 0.5, 12.345, np.where(new_rows.x1 > 1, -3.5, 0.25))
    )


def test_extract_finds_threshold_in_distribution_tail():
    rules = boxwood.extract(lambda X: X.x0 > 2.5, make_normal_frame(5000, 5))
    assert get_condition_sets(rules) == {(True, frozenset({"x0 > 2.5"}))}


def test_extract_supports_more_than_64_thresholds_per_feature():
    X = pd.DataFrame({"x": np.random.default_rng(0).integers(0, 1000, 20000)})
    model = DecisionTreeClassifier().fit(X, X.x // 10 % 2)
    rules = boxwood.extract(model, X, max_rules=60)
    assert len(rules) == 50
    assert rules.summary["fidelity"] == 1


def test_extract_supports_thousands_of_levels():
    random = np.random.default_rng(0)
    codes = np.array([f"z{number:04}" for number in range(3000)])
    X = pd.DataFrame({"zip": random.permutation(np.repeat(codes, 10)), "x": random.random(30000)})
    positive_codes = set(random.choice(codes, 100, replace=False))
    rules = boxwood.extract(lambda X: X.zip.isin(positive_codes), X)
    (rule,) = rules.to_dict()["rules"]
    assert set(rule["if"][0]["value"]) == positive_codes


@pytest.mark.parametrize("black_box", [False, True])
def test_extract_omits_features_unused_by_model(black_box):
    X = make_normal_frame(1500, 4)
    X["proxy"] = X.x0 + X.x1 + 0.01 * X.x3  # one condition on it would be much shorter than the true rules
    model = GradientBoostingClassifier(random_state=0).fit(X.assign(proxy=0.0), X.x0 + X.x1 > 0)
    for seed in range(3):
        rules = boxwood.extract((lambda X: model.predict(X)) if black_box else model, X, seed=seed)
        assert "proxy" not in set().union(*map(get_features, rules.to_dict()["rules"]))
        assert rules.summary["fidelity"] > 0.9


def test_extract_covers_one_percent_class():
    def model(X):
        return X.x0 + X.x1 > 3.3

    rules = boxwood.extract(model, make_normal_frame(5000, 8))
    new_rows = make_normal_frame(100000, 8, seed=1)
    flagged, expected = rules.predict(new_rows), model(new_rows)
    assert 0.008 < expected.mean() < 0.012
    assert 2 * (flagged & expected).sum() / (flagged.sum() + expected.sum()) > 0.85


def test_extract_handles_300_features_with_5_informative():
    X, y = make_classification(3000, 300, n_informative=5, n_redundant=0, random_state=0)
    model = RandomForestClassifier(50, random_state=0).fit(X[:600], y[:600])
    rules = boxwood.extract(model, X[:600], test=X[600:])
    assert len(rules) <= 12
    assert rules.summary["fidelity"] > rules.summary["constant_fidelity"] + 0.2


@pytest.mark.parametrize("form", ["set", "list"])
def test_extract_applies_default_length_and_support_limits(form):
    X, y = load_digits(return_X_y=True)
    model = RandomForestClassifier(20, random_state=0).fit(X, y % 3)
    document = boxwood.extract(model, X, form=form, test_share=0).to_dict()
    assert len(document["rules"]) > 10
    for rule in document["rules"]:
        assert len(get_features(rule)) <= 6
        assert rule["search"]["covered"] >= 5


def test_extract_respects_explicit_limits(cancer):
    model, X, _ = cancer
    document = boxwood.extract(model, X, max_rule_length=2, min_support=60, otherwise=0, max_rules=8).to_dict()
    assert document["otherwise"] == 0
    assert 0 < len(document["rules"]) <= 8
    assert all(len(get_features(rule)) <= 2 and rule["search"]["covered"] >= 60 for rule in document["rules"])


def test_extract_omits_condition_that_excludes_only_synthetic_rows():
    # The model's exception applies to synthetic rows only; no training row matches it.
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.random(2000), "rare": np.arange(2000) < 60})
    X.loc[X.rare, "x"] *= 0.4
    rules = boxwood.extract(lambda X: (X.x > 0.5) & ~X.rare, X, test_share=0, otherwise=False)
    assert get_condition_sets(rules) == {(True, frozenset({"x > 0.5"}))}


def test_extract_is_stable_across_seeds_on_integer_features():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, 6, (600, 6))).add_prefix("x")
    y = X @ [3, 2, 2, 1, 1, 0] + random.normal(0, 2, 600) > 28
    model = GradientBoostingClassifier(n_estimators=40, max_depth=2, random_state=0).fit(X, y)
    rule_sets = [get_condition_sets(boxwood.extract(model, X, seed=seed, test_share=0)) for seed in range(4)]
    overlaps = [
        len(first & second) / min(len(first), len(second))
        for index, first in enumerate(rule_sets)
        for second in rule_sets[:index]
    ]
    assert np.mean(overlaps) > 0.5


def test_extract_rules_recur_across_seeds_on_continuous_features():
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    model = GradientBoostingClassifier(n_estimators=40, max_depth=2, random_state=0).fit(X, y > 140)
    recurs = boxwood.extract(model, X, seeds=4, test_share=0).to_frame("pandas").recurs[:-1]
    assert np.mean(recurs - 1) / 3 > 0.5


def test_synthetic_rows_keep_types_ranges_and_precision():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "count": random.integers(0, 500, 800),
            "whole": random.integers(0, 500, 800).astype(float),
            "price": random.uniform(1, 9, 800).round(2),
            "kind": pd.Categorical(random.choice(["b", "a"], 800), categories=["b", "a", "never"]),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, 800), "D"),
        }
    )
    batches = []

    def model(rows):
        batches.append(rows)
        return (rows["count"] + rows.whole + 50 * rows.price > 700) & (rows.day >= "2021-01-01") & (rows.kind == "a")

    rules = boxwood.extract(model, X)
    queried_rows = pd.concat(batch for batch in batches if batch.notna().all(axis=None))  # no missing-value probes
    assert len(batches) < 40 < len(queried_rows) / 100
    assert (queried_rows.dtypes == X.dtypes).all()
    assert set(queried_rows.kind) == {"a", "b"}
    assert (queried_rows.whole % 1 == 0).all()
    assert (queried_rows.price.round(2) == queried_rows.price).all()
    assert (queried_rows.day.dt.normalize() == queried_rows.day).all()
    assert queried_rows.whole.isin(X.whole).all()  # repeated integers may be codes
    assert not queried_rows.price.isin(X.price).all()
    for name in ["count", "whole", "price", "day"]:
        assert queried_rows[name].between(X[name].min(), X[name].max()).all()
    assert "day >= 2021-01-01" in str(rules)


def test_list_form_is_shorter_and_set_form_is_order_independent():
    X = make_normal_frame(3000, 3)

    def model(X):
        return np.select([X.x0 > 0.5, X.x1 > 0.2, X.x2 > 0], ["a", "b", "c"], "d")

    list_rules, set_rules = (boxwood.extract(model, X, form=form, otherwise="d") for form in ["list", "set"])
    assert (list_rules.n_conditions, set_rules.n_conditions) == (3, 6)
    assert list_rules.summary["fidelity"] == set_rules.summary["fidelity"] == 1
    assert (set_rules.to_frame("pandas").precision == 1).all()


def test_extract_regression_outperforms_larger_tree():
    X, y = load_diabetes(return_X_y=True)
    model = GradientBoostingRegressor(random_state=0).fit(X[:300], y[:300])
    rules = boxwood.extract(model, X[:300], test=X[300:], max_rules=10)
    tree = DecisionTreeRegressor(max_leaf_nodes=16, random_state=0).fit(X[:300], model.predict(X[:300]))
    assert rules.n_conditions < 50
    assert rules.summary["fidelity"] > tree.score(X[300:], model.predict(X[300:]))


def test_extract_respects_large_max_rules():
    """Each of the 900 grid cells has a random class, so almost no two rules can merge."""
    random = np.random.default_rng(0)
    classes = random.integers(0, 40, (30, 30))
    X = np.repeat(np.argwhere(classes >= 0), 2, axis=0)
    model = DecisionTreeClassifier().fit(X, classes[*X.T])
    rules = boxwood.extract(model, X, max_rules=650, min_support=1, test_share=0)
    assert 620 <= len(rules) <= 650
    assert np.mean(rules.predict(X) == classes[*X.T]) > 650 / 900


@pytest.mark.parametrize("options", [{}, {"max_rules": 26, "max_rule_length": None}])
def test_extract_is_independent_of_thread_count(options):
    X = make_normal_frame(1000, 5)
    model = RandomForestClassifier(10, random_state=0).fit(X, X.x0 * X.x1 + X.x2 > 0)
    first, second = (boxwood.extract(model, X, threads=threads, **options).to_dict() for threads in [1, 3])
    assert second == first


def test_price_reproduces_each_path_point(cancer):
    model, X, _ = cancer
    path = boxwood.extract(model, X).to_dict()["path"]
    assert len(path) >= 3
    for point in path:
        summary = boxwood.extract(model, X, price=point["price"]).summary
        assert [summary[key] for key in ("rules", "conditions", "fidelity")] == [
            point[key] for key in ("rules", "conditions", "fidelity")
        ]


def test_extract_reaches_target_fidelity_with_few_rules():
    def model(X):
        return X.x0 + X.x1 > 0

    coarse, fine = (
        boxwood.extract(model, make_normal_frame(20000, 2), fidelity=fidelity) for fidelity in [0.85, 0.985]
    )
    new_rows = make_normal_frame(50000, 2, seed=1)
    assert len(coarse) <= 2 < len(fine) < 30
    assert np.mean(fine.predict(new_rows) == model(new_rows)) > 0.98


def test_target_fidelity_preserves_rare_class_recall():
    rules = boxwood.extract(lambda X: X.x0 + X.x1 > 3, make_normal_frame(20000, 3), fidelity=0.9)
    assert rules.summary["classes"][1]["recall"] > 0.7


def test_extract_reports_unmet_target_fidelity():
    rules = boxwood.extract(lambda X: np.sin(1e5 * X.sum(axis=1)) > 0, make_normal_frame(500, 3), fidelity=0.99)
    assert "was not reached" in rules.summary["shortfalls"][0]
    assert "These rules describe the model poorly" in str(rules)


def test_time_limit_returns_best_result_and_is_reported(cancer):
    model, X, _ = cancer
    rules = boxwood.extract(model, X, max_rules=300, time_limit=1e-4)
    assert "time limit" in rules.summary["shortfalls"][0]
    assert 0 < len(rules) < 10
    assert rules.summary["fidelity"] > 0.85
    assert boxwood.extract(model, X, time_limit=1000).summary["shortfalls"] == []


def test_extract_is_independent_of_test_rows(cancer):
    model, X, _ = cancer
    first, second = (boxwood.extract(model, X[:400], test=test, fidelity=0.95) for test in [X[400:480], X[480:]])
    assert get_condition_sets(first) == get_condition_sets(second)


@pytest.mark.parametrize("row_count", [1, 2, 7])
def test_extract_handles_tiny_tables_and_constant_models(row_count):
    X = make_normal_frame(row_count, 2)
    rules = boxwood.extract(lambda X: np.full(len(X), "same"), X)
    assert len(rules) == 0
    assert list(rules.predict(X)) == ["same"] * row_count
    assert "nothing for rules to describe" in str(rules)

"""Constraints on the conditions of rules and on synthetic rows."""

import boxwood
import numpy as np
import pandas as pd
import pytest
from applicants import GRADES, fit_credit_model, list_conditions, make_applicants
from sklearn.ensemble import HistGradientBoostingClassifier


def extract_with_largest_batch(X, predict, **options):
    batches = []

    def model(rows):
        batches.append(rows)
        return predict(rows)

    rules = boxwood.extract(model, X, **options)
    return rules, max(batches, key=len)


def test_exclude_omits_feature_and_reports_its_effect():
    model, X, *_ = fit_credit_model()
    assert "sex" in {condition["feature"] for condition in list_conditions(boxwood.extract(model, X, threshold=0.3))}
    rules = boxwood.extract(model, X, threshold=0.3, exclude="sex")
    assert "sex" not in {condition["feature"] for condition in list_conditions(rules)}
    swapped = X.assign(sex=X.sex.cat.rename_categories({"f": "m", "m": "f"}).cat.reorder_categories(["f", "m"]))
    changed_fraction = np.mean((model.predict_proba(X)[:, 1] >= 0.3) != (model.predict_proba(swapped)[:, 1] >= 0.3))
    assert rules.to_dict()["unnamed_features"] == [
        {"feature": "sex", "changes": pytest.approx(changed_fraction, abs=0.015)}
    ]
    assert "appear in no rule" in str(rules)


def test_exclude_one_hot_column_omits_whole_category():
    X = pd.get_dummies(make_applicants(2000)[0])
    rules = boxwood.extract(lambda rows: rows.debt + 30 * rows.sex_m > 80, X, exclude="sex_f")
    assert {condition["feature"] for condition in list_conditions(rules)} == {"debt"}


@pytest.mark.parametrize("positive", [True, False])
def test_monotone_restricts_condition_direction(positive):
    X, _ = make_applicants(2000)

    def model(rows):
        return ((rows.debt > 50) & (rows.debt < 90)) | ((rows.debt < 10) & (rows.income < 50))

    def extract_debt_operators(**options):
        rules = boxwood.extract(model, X, positive=positive, **options)
        return {condition["op"][0] for condition in list_conditions(rules) if condition["feature"] == "debt"}

    assert extract_debt_operators() == {"<", ">"}
    assert extract_debt_operators(monotone={"debt": 1 if positive else -1}) == {">" if positive else "<"}


def test_monotone_is_inherited_from_model():
    # Debt correlates with the incomes, so an upper bound on debt is a short proxy for low incomes.
    random = np.random.default_rng(0)
    incomes = pd.DataFrame(random.integers(0, 30, (3000, 4))).add_prefix("income")
    X = incomes.assign(debt=incomes.sum(axis=1) + random.integers(-20, 20, 3000))
    y = X.debt - 3 * incomes.sum(axis=1) > -115
    model = HistGradientBoostingClassifier(max_iter=60, monotonic_cst={"debt": 1}).fit(X, y)

    def extract_debt_operators(**options):
        rules = boxwood.extract(model, X, positive=True, max_rules=1, max_rule_length=1, **options)
        return {condition["op"][0] for condition in list_conditions(rules) if condition["feature"] == "debt"}

    assert "<" in extract_debt_operators(monotone={"debt": 0})
    assert "<" not in extract_debt_operators()


@pytest.mark.parametrize("declared", [False, True])
def test_ordered_categories_yield_range_conditions(declared):
    X, _ = make_applicants(2000)
    if declared:
        X["grade"] = X.grade.cat.reorder_categories(GRADES, ordered=True)
    options = {} if declared else {"ordered": {"grade": GRADES}}
    rules = boxwood.extract(lambda rows: rows.grade.isin(GRADES[3:]), X, positive=True, **options)
    assert "if grade >= fine then true" in str(rules)
    for copy in [rules, boxwood.RuleSet.from_text(str(rules))]:
        np.testing.assert_array_equal(copy.predict(X).astype(str), X.grade.isin(GRADES[3:]).astype(str))


def test_display_names_affect_only_readable_output():
    X, _ = make_applicants(500)
    unnamed, named = (
        boxwood.extract(lambda rows: rows.debt > 70, X, display_names=names) for names in [None, {"debt": "Debt, in %"}]
    )
    assert 'if "Debt, in %" > 70' in str(named)
    assert "Debt, in %" in named.export("markdown")
    assert 'boxwood_row."debt"' in named.export("sql")
    assert named.to_dict()["rules"] == unnamed.to_dict()["rules"]
    np.testing.assert_array_equal(boxwood.RuleSet.from_text(str(named)).predict(X), X.debt > 70)


@pytest.mark.parametrize(("code", "options"), [(-1, {}), (9999, {}), (500, {"special": {"months": 500}})])
def test_special_values_are_not_jittered(code, options):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"months": random.integers(100, 200, 1000), "x": random.random(1000)})
    X.loc[:30, "months"] = code
    _, synthetic_rows = extract_with_largest_batch(X, lambda rows: rows.x + rows.months / 400 > 0.9, **options)
    assert set(synthetic_rows.months[~synthetic_rows.months.between(100, 199)]) == {code}


def test_linked_columns_are_sampled_together():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"limit": random.integers(0, 1000, 1000), "school": random.integers(0, 5, 1000)})
    X["balance"] = (X.limit * random.random(1000)).round()
    X["degree"] = np.array(GRADES)[X.school]

    def model(rows):
        return rows.balance + rows.limit / 4 + 60 * rows.school + 80 * (rows.degree == "fair") > 500

    _, unlinked = extract_with_largest_batch(X, model)
    _, linked = extract_with_largest_batch(X, model, linked=["limit", "balance"])
    pairs = set(zip(X.limit, X.balance, strict=True))
    assert not set(zip(unlinked.limit, unlinked.balance, strict=True)) <= pairs
    assert set(zip(linked.limit, linked.balance, strict=True)) <= pairs
    assert (unlinked.balance <= unlinked.limit).all()
    assert (unlinked.degree == np.array(GRADES)[unlinked.school]).all()

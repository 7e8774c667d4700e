"""Synthetic rows stay in a black box's domain, and those that it rejects are dropped."""

import boxwood
import numpy as np
import pandas as pd
import pytest


def make_orders(row_count=500, seed=0):
    random = np.random.default_rng(seed)
    orders, views = random.integers(0, 5, row_count), random.integers(1, 1000, row_count)
    return pd.DataFrame(
        {
            "orders": orders,
            "spend": np.where(orders > 0, random.uniform(1, 200, row_count).round(2), 0),
            "views": views,
            "clicks": random.integers(0, views + 1),
            "store": random.choice(np.random.default_rng(0).choice(10**5, 60, replace=False), row_count),
            "noise": random.normal(size=row_count),
        }
    )


def run_all_searches(predict, X):
    boxwood.explain(predict, X, range(2), counterfactual=True, threads=1)
    return boxwood.extract(predict, X, threads=1)


def test_synthetic_rows_keep_codes_and_relations():
    X, batches = make_orders(), []

    def predict(rows):
        batches.append(rows)
        return (rows.spend > 60 * rows.orders) | (rows.clicks > 0.9 * rows.views) | (rows.store % 7 == 0)

    run_all_searches(predict, X)
    queried_rows = pd.concat(batches).dropna()
    assert len(queried_rows.drop_duplicates()) > 20 * len(X)
    assert set(queried_rows.store) == set(X.store)
    assert (queried_rows.clicks <= queried_rows.views).all()
    assert ((queried_rows.orders == 0) == (queried_rows.spend == 0)).all()


@pytest.mark.parametrize("rejection", ["exception", "nan", "none"])
def test_rejected_rows_are_dropped_with_few_calls(rejection):
    random = np.random.default_rng(0)
    X, new_rows = (pd.DataFrame(random.uniform(-1, 1, (800, 3)), columns=list("abc")) for _ in range(2))
    X, new_rows = (rows[rows.a**2 + rows.b**2 < 0.8] for rows in (X, new_rows))
    call_count = 0

    def predict(rows):
        nonlocal call_count
        call_count += 1
        is_outside = rows.a**2 + rows.b**2 >= 0.8
        if rejection == "exception" and is_outside.any():
            raise ValueError("outside the disc")
        labels = (rows.a > 0.2) & (rows.c > -0.5)
        return np.where(is_outside, np.nan if rejection == "nan" else None, labels.astype(int))

    rules = boxwood.extract(predict, X, threads=1)
    assert call_count < 400
    assert (rules.predict(new_rows) == predict(new_rows)).mean() > 0.98
    assert rules.to_dict()["rules"] == boxwood.extract(predict, X, threads=2).to_dict()["rules"]
    change = boxwood.explain(predict, X, 0, counterfactual=True, threads=1).to_dict()["counterfactual"]
    assert predict(X[:1].assign(**change["columns"])) != predict(X[:1])


def test_model_that_accepts_only_real_rows_gets_rules():
    X = make_orders(200)
    labels_by_row = {tuple(row): row.spend > 100 for row in X.itertuples(index=False)}

    def predict(rows):
        return np.array([labels_by_row[tuple(row)] for row in rows.itertuples(index=False)])

    assert (run_all_searches(predict, X).predict(X) == predict(X)).mean() > 0.97


@pytest.mark.parametrize("error", [KeyboardInterrupt, ConnectionError, MemoryError])
def test_non_row_errors_abort_search(error):
    X, failures = make_orders(), []

    def predict(rows):
        if len(rows) > len(X):
            failures.append(len(rows))
            raise error
        return rows.spend > 100

    with pytest.raises(error if error is KeyboardInterrupt else boxwood.InputError):
        boxwood.extract(predict, X, threads=1)
    assert len(failures) == 1


def test_error_on_real_row_is_chained_as_cause():
    class Model:
        classes_ = np.array([False, True])

        def predict(self, rows):
            if (rows.noise == X.noise[333]).any():
                raise ZeroDivisionError("this row")
            return rows.spend > 100

    X = make_orders()
    with pytest.raises(boxwood.InputError, match="raised ZeroDivisionError: this row") as caught:
        boxwood.extract(Model(), X, threads=1)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_rules_omit_unused_column_that_bounds_used_column():
    X = make_orders()
    rules = boxwood.extract(lambda rows: (rows.clicks > 300) ^ (rows.noise > 1), X, threads=1)
    assert "views" not in rules.export("text")


@pytest.mark.parametrize("other_dtype", [float, int])
def test_a_model_may_modify_its_input(other_dtype):
    def predict(rows):
        rows.loc[:, "amount"] = rows["amount"] * 2
        return np.where(rows["amount"] > 100, "high", "low")

    X = pd.DataFrame({"amount": np.arange(100.0), "other": np.ones(100, other_dtype)})
    original = X.copy()
    rules = boxwood.extract(predict, X)
    assert X.equals(original)
    assert rules.predict(X).tolist() == ["low"] * 51 + ["high"] * 49

"""A NumPy reference implementation of the conditions of a rule file, evaluated on a pandas frame."""

import operator

import numpy as np

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def evaluate_condition(condition, X):
    column, op = X[condition["feature"]], condition["op"]
    missing = column.isna().to_numpy()
    if op.startswith("is "):
        return missing == (op == "is missing")
    if op in COMPARISONS:
        passes = COMPARISONS[op](column.to_numpy(float), condition["value"])
    else:
        passes = column.isin(condition["value"]).to_numpy() == (op == "in")
    return np.where(missing, condition.get("or_missing", False), passes)


def evaluate_conditions(conditions, X):
    return np.all([np.ones(len(X), bool), *(evaluate_condition(condition, X) for condition in conditions)], axis=0)

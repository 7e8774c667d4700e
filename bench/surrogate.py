"""The baseline surrogate: one scikit-learn tree fitted to a model's predictions."""

import boxwood
import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def count_conditions(tree):
    """Sums over the paths to all leaves. Repeated tests of a feature in one direction count once."""
    total, stack = 0, [(0, frozenset())]
    while stack:
        node, bounds = stack.pop()
        if tree.children_left[node] < 0:
            total += len(bounds)
            continue
        for side, child in enumerate([tree.children_left[node], tree.children_right[node]]):
            stack.append((child, bounds | {(tree.feature[node], side)}))
    return total


def generate_synthetic_rows(model, train, **options):
    """Returns `train` plus the synthetic rows that boxwood generates for `model` as a black box."""
    imported, batches = boxwood.import_model(model), []

    def record_and_predict(rows):
        batches.append(rows)
        return imported.predict(rows)

    task = "regression" if is_regressor(model) else "classification"
    boxwood.extract(record_and_predict, train, test_share=0, task=task, **options)
    # The smaller batches are probes for the features that the model reads, and validation rows.
    max_batch_size = max(map(len, batches))
    return pd.concat([train, *(rows for rows in batches if len(rows) == max_batch_size)])


def measure_surrogate(model, rows, test, leaf_count):
    tree_class = DecisionTreeRegressor if is_regressor(model) else DecisionTreeClassifier
    tree = tree_class(max_leaf_nodes=leaf_count, random_state=0).fit(rows, boxwood.import_model(model).predict(rows))
    return {
        "rules": tree.get_n_leaves(),
        "conditions": count_conditions(tree.tree_),
        "fidelity": 100 * tree.score(test, model.predict(test)),
        "standalone agreement": np.nan,
    }

"""Anchors with its defaults: each row's rule as (column, op, threshold), and the total CPU seconds."""

import time

import numpy as np
from anchor.anchor_tabular import AnchorTabularExplainer


def parse_bounds(explainer, name):
    """From "x3 <= 1.20", "x3 > 1.20", "0.50 < x3 <= 1.20" or "x3 = 1". Its thresholds are quartiles, printed short."""
    tokens = name.split()
    column = int(next(token for token in tokens if token.startswith("x"))[1:])
    if tokens[1] == "=":
        return [(column, ">" if tokens[2] == "1" else "<=", 0.5)]
    quartiles = np.percentile(explainer.train[:, column], [25, 50, 75])
    comparisons = [(tokens[-2], tokens[-1])] + ([(">", tokens[0])] if len(tokens) == 5 else [])
    return [(column, op, float(quartiles[np.abs(quartiles - float(text)).argmin()])) for op, text in comparisons]


def run(job):
    train = job["train"].astype(float)
    flags = {index: ["0", "1"] for index, column in enumerate(train.T) if set(column) <= {0, 1}}
    explainer = AnchorTabularExplainer(["0", "1"], [f"x{index}" for index in range(train.shape[1])], train, flags)
    np.random.seed(0)
    start = time.process_time()
    anchors = [explainer.explain_instance(row.astype(float), job["model"].predict) for row in job["rows"]]
    seconds = time.process_time() - start
    return [
        [bound for name in anchor.names() for bound in parse_bounds(explainer, name)] for anchor in anchors
    ], seconds

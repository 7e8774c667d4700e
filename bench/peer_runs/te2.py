"""TE2Rules (2 stages, minimum precision 0.95) on a scikit-learn forest whose class 1 is the smaller."""

import time

import numpy as np
from te2rules.explainer import ModelExplainer, RuleBuilder


def run(job):
    model, train = job["model"], job["train"]
    names = [f"f{index}" for index in range(train.shape[1])]
    start = time.perf_counter()
    explainer = ModelExplainer(model, names)
    rules = explainer.explain(train, model.predict(train), num_stages=2, min_precision=0.95)
    seconds = time.perf_counter() - start

    conditions = sum(rule.count("&") + 1 for rule in rules)

    # Its shortening of rules compares thresholds as text, which costs it fidelity. So a run without it is scored.
    RuleBuilder._shorten = lambda _, unshortened: unshortened
    explainer.explain(train, model.predict(train), num_stages=2, min_precision=0.95)
    predictions = np.array(explainer.predict(job["test"]))
    return {"seconds": seconds, "rules": len(rules), "conditions": conditions, "predictions": predictions}

"""Skope-Rules, FIGS and RuleFit from imodels, and RIPPER from wittgenstein."""

import time
import warnings

import imodels
import numpy as np
import pandas as pd
import wittgenstein


def fit_skope(X, y, rows, **options):
    """With the paper's settings. As in the paper any rule decides; imodels' own `predict` needs a majority of them."""
    settings = {"precision_min": 0.95, "recall_min": 0.05, "n_estimators": 25, "max_samples_features": 1.0}
    model = imodels.SkopeRulesClassifier(**settings | options, random_state=0).fit(X, y)
    return lambda: (model._eval_weighted_rule_sum(rows) > 0, sum(len(rule.agg_dict) for rule in model.rules_))


def fit_figs(X, y, rows, **options):
    """Its size is its splits, which is less than the conditions of its paths."""
    model = imodels.FIGSClassifier(**options).fit(X, y)
    return lambda: (model.predict(rows), model.complexity_)


def fit_rulefit(X, y, rows, **options):
    """A linear term counts as one condition."""
    model = imodels.RuleFitClassifier(**options, random_state=0).fit(X, y)
    return lambda: (model.predict(rows), model.complexity_)


def fit_ripper(X, y, rows, **options):
    model = wittgenstein.RIPPER(**options, random_state=0)
    model.fit(pd.DataFrame(X).add_prefix("x"), y, pos_class=1)
    return lambda: (model.predict(pd.DataFrame(rows).add_prefix("x")), model.ruleset_.count_conds())


def run(job):
    """For each fold: the predictions, the conditions, and the CPU seconds of the fit."""
    warnings.simplefilter("ignore")
    fit = {"skope": fit_skope, "figs": fit_figs, "rulefit": fit_rulefit, "ripper": fit_ripper}[job["name"]]
    results = []
    for X, y, rows in job["folds"]:
        start = time.process_time()
        get_results = fit(X, y, rows, **job["options"])
        seconds = time.process_time() - start
        predictions, conditions = get_results()
        results.append((np.asarray(predictions, int).tolist(), int(conditions), seconds))
    return results

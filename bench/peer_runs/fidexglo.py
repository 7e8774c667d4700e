"""FidexGlo (heuristic 1, its defaults) on a scikit-learn forest. Writing its input files is not timed."""

import importlib.util
import json
import sys
import time
from pathlib import Path

import numpy as np
from dimlpfidex import fidex

# Importing the package `trainings` would import torch, so replace it with an empty module.
sys.modules["trainings"] = importlib.util.module_from_spec(importlib.util.find_spec("trainings"))
trees_to_rules = importlib.import_module("trainings.trnFun").trees_to_rules


def run(job):
    model, train, test = job["model"], job["train"], job["test"]
    classes = len(model.classes_)
    np.savetxt("data.txt", train, fmt="%.17g")
    np.savetxt("classes.txt", np.eye(classes)[job["y"]], fmt="%d")
    np.savetxt("predictions.txt", model.predict_proba(train))
    trees_to_rules(model.estimators_, "trees.rls")
    start = time.perf_counter()
    status = fidex.fidexGloRules(
        "--train_data_file data.txt --train_class_file classes.txt --train_pred_file predictions.txt "
        f"--rules_file trees.rls --global_rules_outfile rules.json --heuristic 1 --nb_attributes {train.shape[1]} "
        f"--nb_classes {classes} --nb_threads {job['threads']} --seed 1 --console_file console.txt"
    )
    seconds = time.perf_counter() - start
    if status != 0:
        raise RuntimeError(Path("console.txt").read_text())

    # Standalone: the matching rule with the largest coverage decides, or else the model's most frequent prediction.
    rules = sorted(json.loads(Path("rules.json").read_text())["rules"], key=lambda rule: rule["coveringSize"])
    predictions = np.full(len(test), np.bincount(model.predict(train)).argmax())
    for rule in rules:
        tests = [
            (test[:, antecedent["attribute"]] >= antecedent["value"]) == antecedent["inequality"]
            for antecedent in rule["antecedents"]
        ]
        predictions[np.all(tests, axis=0)] = rule["outputClass"]
    conditions = sum(len(rule["antecedents"]) for rule in rules)
    return {"seconds": seconds, "rules": len(rules), "conditions": conditions, "predictions": predictions}

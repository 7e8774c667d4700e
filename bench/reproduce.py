"""The experiments of Bologna (2021) and Bologna (2023), compared with their published results.

Usage: python bench/reproduce.py DATA_DIRECTORY PUBLISHED.csv [--sets NAME ...] [--models NAME ...] [--full]

PUBLISHED.csv has a row for each row of the papers' tables, with the columns dataset, model, members, depth,
model_accuracy, fidelity, rule_accuracy, rule_accuracy_when_agreeing, rules and antecedents_per_rule. Each cell printed
is boxwood / published, with model-assisted scoring. A star marks an accuracy or fidelity that is more than 1.5 points
away, or more than 1.2 times the rules.
"""

from pathlib import Path

import boxwood
import pandas as pd
from dimlp_sets import (
    HIDDEN_UNITS,
    LARGE_SETS,
    get_source_name,
    iterate_large_folds,
    load_dataset,
    make_ensemble,
    make_parser,
)
from sklearn.frozen import FrozenEstimator
from workloads import print_header, print_row

MEASURES = {
    "model_accuracy": "model_accuracy",
    "fidelity": "assisted_fidelity",
    "rule_accuracy": "assisted_rule_accuracy",
    "rule_accuracy_when_agreeing": "assisted_rule_accuracy_when_agreeing",
    "rules": "rules",
    "antecedents_per_rule": "conditions_per_rule",
}
# One size of each family: 25 networks, 100 unlimited trees, 100 rounds of depth 3. A blank size is read as 0.
SELECTION_QUERY = "members == 0 or (model == 'dimlp-bagging' and members == 25) or (members == 100 and "
SELECTION_QUERY += "((model == 'forest' and depth == 0) or (model == 'boosting' and depth == 3)))"


def measure_model(arguments, name, model):
    X, y = load_dataset(arguments, name)
    variant = {"arcing": "arcing" in model, "smote": "smote" in model}
    if get_source_name(name) not in LARGE_SETS:
        learner = make_ensemble(arguments, name, **variant) if model.startswith("dimlp") else model
        return boxwood.evaluate(learner, X, y, repeats=10, method="dimlp", threads=arguments.threads).summary
    folds = []
    for job, _, ensemble in iterate_large_folds(arguments, name, **variant):
        plan = boxwood.EvaluationPlan(FrozenEstimator(ensemble), X, y, folds=5, repeats=5, method="dimlp")
        folds.append(plan.run(job, threads=arguments.threads)[0].measures)
    return pd.DataFrame(folds).mean()


def format_cell(column, measured, published):
    if column == "rules":
        digits = 1 if published < 1000 else 0
        return f"{measured:,.{digits}f} / {published:,.{digits}f}" + " \\*" * bool(measured > 1.2 * published)
    if column == "antecedents_per_rule":
        return f"{measured:.1f} / {published:.1f}"
    is_deviation = column in ("model_accuracy", "fidelity") and abs(round(1000 * measured) - round(10 * published)) > 15
    return f"{100 * measured:.1f} / {published:.1f}" + " \\*" * is_deviation


def main():
    parser = make_parser(__doc__, list(HIDDEN_UNITS))
    parser.add_argument("published", type=Path)
    parser.add_argument("--models", nargs="+", help="as the published file names them")
    arguments = parser.parse_args()
    published = pd.read_csv(arguments.published).fillna({"members": 0, "depth": 0}).query(SELECTION_QUERY)
    print_header(
        "Data",
        "Model",
        "Accuracy",
        "Fidelity",
        "Rule accuracy",
        "When agreeing",
        "Rules",
        "Per rule",
        "Standalone fidelity",
    )
    for name in arguments.sets:
        for _, row in published[published.dataset == get_source_name(name)].iterrows():
            if row.model in (arguments.models or [row.model]):
                measured = measure_model(arguments, name, row.model)
                cells = [format_cell(column, measured[key], row[column]) for column, key in MEASURES.items()]
                print_row(name, row.model, *cells, f"{100 * measured['fidelity']:.1f}")


if __name__ == "__main__":
    main()

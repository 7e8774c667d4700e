"""The method `compact` versus the method `dimlp` on the same networks, and the vote versus the best single rule set.

Usage: python bench/dimlp_compact.py DATA_DIRECTORY [--parts small large vote] [--sets NAME ...] [--repeats N] [--full]

Cells are rules / conditions / standalone fidelity on the test rows; for the vote, rule accuracy in place of fidelity.
A budget is met by size alone: test rows are not used for selection. On the large sets, rules may have any length,
and the search stops after 75 seconds unless --full is given.
"""

import boxwood
import numpy as np
from dimlp_sets import LARGE_SETS, iterate_large_folds, load_dataset, make_ensemble, make_parser
from workloads import SMALL_SETS, print_header, print_row


def get_metrics(summary, score="fidelity"):
    return summary["rules"], summary["conditions"], 100 * summary[score]


def format_cells(rows, digits=1):
    return [f"{rules:,.{digits}f} / {size:,.{digits}f} / {score:.1f}" for rules, size, score in np.mean(rows, axis=0)]


def make_extractor(arguments, ensemble, X, test):
    return lambda **options: boxwood.extract(ensemble, X[~test], test=X[test], threads=arguments.threads, **options)


def measure_half_budget(extract_rules):
    """Measures the exact rules, the default compact rules, and compact rules with half the exact rules' conditions."""
    exact, default = extract_rules(method="dimlp"), extract_rules()
    rules, budget = default, exact.n_conditions / 2
    while rules.n_conditions > budget and len(rules) > 1:
        rules = extract_rules(max_rules=max(int(len(rules) * budget / rules.n_conditions), 1))
    return [get_metrics(rule_set.summary) for rule_set in (exact, default, rules)]


def compare_small(arguments):
    print_header("Data", "`dimlp`", "`compact`", "`compact` within half the conditions")
    means = []
    for name in (name for name in arguments.sets if name in SMALL_SETS):
        X, y = load_dataset(arguments, name)
        plan = boxwood.EvaluationPlan("dimlp", X, y, repeats=arguments.repeats)
        folds = []
        for job in range(len(plan)):
            test = np.isin(np.arange(len(X)), plan.test_rows(job))
            ensemble = make_ensemble(arguments, name).set_params(random_state=job).fit(X[~test], y[~test])
            folds.append(measure_half_budget(make_extractor(arguments, ensemble, X, test)))
        means.append(np.mean(folds, axis=0))
        print_row(name, *format_cells(folds))
    print_row("**Mean**", *format_cells(means))


def compare_large(arguments):
    print_header("Data", "`dimlp`", "`compact` with a quarter of the rules")
    for name in (name for name in arguments.sets if name in LARGE_SETS):
        X, _ = load_dataset(arguments, name)
        folds = []
        for _, test, ensemble in iterate_large_folds(arguments, name):
            extract_rules = make_extractor(arguments, ensemble, X, test)
            exact = extract_rules(method="dimlp")
            compact = extract_rules(
                max_rules=len(exact) // 4, max_rule_length=None, time_limit=None if arguments.full else 75
            )
            folds.append([get_metrics(rules.summary) for rules in (exact, compact)])
        print_row(name, *format_cells(folds, digits=0))


def compare_vote(arguments):
    print_header("Data", "Best single set", "Its rules", "The whole vote's accuracy", "The vote, shrunk")
    means, accuracies = [], []
    for name in (name for name in arguments.sets if name in SMALL_SETS):
        result = boxwood.evaluate(
            "vote", *load_dataset(arguments, name), repeats=arguments.repeats, threads=arguments.threads
        ).to_dict()
        best = next(setup for setup in result["setups"] if setup["name"] == result["comparison"]["second"])
        means.append([get_metrics(summary, "rule_accuracy") for summary in (best["summary"], result["summary"])])
        accuracies.append(100 * result["summary"]["model_accuracy"])
        single, compacted = format_cells(means[-1:])
        print_row(name, best["name"].split(",")[0], single, f"{accuracies[-1]:.1f}", compacted)
    single, compacted = format_cells(means)
    print_row("**Mean**", "", single, f"{np.mean(accuracies):.1f}", compacted)


def main():
    parts = {"small": compare_small, "large": compare_large, "vote": compare_vote}
    parser = make_parser(__doc__, SMALL_SETS + LARGE_SETS)
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=list(parts))
    parser.add_argument("--repeats", type=int, default=1, help="of ten folds, on the small sets")
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments)
        print()


if __name__ == "__main__":
    main()

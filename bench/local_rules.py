"""boxwood.explain versus Anchors (anchor-exp).

Both see only the training rows. Precision and coverage are measured on test rows, without the explained one, and
precision is pooled over all rows covered. Anchors is asked for a precision of 0.95, its default. boxwood is asked for
several, so that lengths can be compared at the same measured precision.

Times are CPU time. boxwood is timed from the fitted estimator, with its import and its synthetic rows: for
all rows in one call, and for a call with one row. Anchors' own setup is not counted.
"""

import time

import boxwood
import numpy as np
from explained_models import COMPARISONS, iterate_cases, parse_arguments
from peers import run_peer
from workloads import average_results, print_table

PRECISIONS = (0.95, 0.97, 0.98, 0.99)


def measure_rules(rules, model, test):
    """Returns the metrics of `rules`: lists of (column, op, threshold), one for each of the first test rows."""
    predictions = model.predict(test)
    covered = agreeing = 0
    for row, rule in enumerate(rules):
        is_covered = np.arange(len(test)) != row
        for column, op, threshold in rule:
            is_covered &= COMPARISONS[op](test[:, column].astype(float), threshold)
        covered += is_covered.sum()
        agreeing += (predictions[is_covered] == predictions[row]).sum()
    return {
        "conditions": np.mean([len(rule) for rule in rules]),
        "precision": agreeing / covered,
        "coverage": covered / len(rules) / (len(test) - 1),
    }


def explain_rows(model, train, rows, precision):
    """Returns a rule for each of `rows`, and the milliseconds per row."""
    start = time.process_time()
    explanations = boxwood.explain(
        model, train, rows, precision=precision, one_hot=False, test_share=0, threads=1
    ).to_dicts()
    milliseconds = 1000 * (time.process_time() - start) / len(rows)
    return [
        [(int(condition["feature"][1:]), condition["op"], condition["value"]) for condition in rule["if"]]
        for rule in explanations
    ], milliseconds


def compare_tools(model, train, test, options):
    """Yields the metrics of each tool and setting."""
    rows = test[: options.rows]
    if not options.alone:
        rules, seconds = run_peer("anchor-exp", "anchors", {"model": model, "train": train, "rows": rows})
        milliseconds = 1000 * seconds / len(rows)
        yield "Anchors", measure_rules(rules, model, test) | {"ms a row": milliseconds, "ms for one row": milliseconds}
    explain_rows(model, train, rows[:1], PRECISIONS[0])  # loads the modules
    for precision in PRECISIONS:
        rules, milliseconds = explain_rows(model, train, rows, precision)
        single = explain_rows(model, train, rows[:1], precision)[1]
        yield (
            f"boxwood, {precision}",
            measure_rules(rules, model, test) | {"ms a row": milliseconds, "ms for one row": single},
        )


if __name__ == "__main__":
    options = parse_arguments(__doc__, rows=10)
    results = [(labels, dict(compare_tools(*case, options))) for labels, *case in iterate_cases(options)]
    tools = list(results[0][1])
    for tool in tools:
        print_table(tool, [labels | metrics[tool] for labels, metrics in results])
    print_table(
        "Means", [{"tool": tool} | average_results([metrics[tool] for _, metrics in results]) for tool in tools]
    )

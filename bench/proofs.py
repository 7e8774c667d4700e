"""boxwood.prove versus Veritas, on the same rules and with the same budget for each.

Each test row gives rules of two kinds that claim its class. Of each kind, at least half are true.

- Wide rules, like a policy: the row's proved rule, as boxwood finds it, and the same without its weakest bound.
- Narrow rules, independent of both tools. In one series all features stay within a distance of the row, which doubles.
  In another, ever fewer of the most important features stay within 1/16 of a standard deviation. Of each series,
  the widest rule that either tool proves and the next one count.

Both tools run on one thread, take no missing values, and start from a model that they have already converted.
boxwood's time is that of the whole call, with reading the rules and writing verdicts and counterexamples. Where
Veritas overruns the budget, only the budget is counted.
"""

import boxwood
import numpy as np
from explained_models import COMPARISONS, iterate_cases, parse_arguments
from peers import run_peer
from workloads import print_table, time_call

SERIES_LENGTH = 8


def generate_nested_boxes(rows, model, train):
    """Yields (box, class) pairs in series of `SERIES_LENGTH`, each from narrow to wide."""
    order = np.argsort(-model.feature_importances_, kind="stable")[: np.count_nonzero(model.feature_importances_)]
    standard_deviations = train.std(axis=0)
    growing_distance = [(2.0 ** (step - 6), order) for step in range(SERIES_LENGTH)]
    shrinking_features = [
        (1 / 16, order[: round(len(order) * (1 - step / SERIES_LENGTH))]) for step in range(SERIES_LENGTH)
    ]
    for row, label in zip(rows, model.predict(rows), strict=True):
        for fraction, selected in growing_distance + shrinking_features:
            radius = fraction * standard_deviations
            yield (
                {
                    int(index): (float(row[index] - radius[index]), float(row[index] + radius[index]))
                    for index in selected
                },
                int(label),
            )


def generate_wide_rules(rows, imported, train, seconds):
    """Bounds are moved in to float32 values, so that both tools put them on the same side of each split."""
    call_options = {"proved": True, "missing": False, "one_hot": False, "time_limit": seconds}
    for rule in boxwood.explain(imported, train, rows, **call_options).to_dicts():
        for conditions in (rule["if"], rule["if"][:-1]):
            box = {}
            for condition in conditions:
                ends = box.setdefault(int(condition["feature"][1:]), [-np.inf, np.inf])
                is_upper, end = condition["op"] in ("<", "<="), np.float32(condition["value"])
                if not COMPARISONS[condition["op"]](float(end), condition["value"]):
                    end = np.nextafter(end, np.float32(-np.inf if is_upper else np.inf))
                ends[is_upper] = float(np.nextafter(float(end), np.inf) if is_upper else end)
            yield box, rule["then"]


def make_claim(box, label):
    bounds = [(index, op, end) for index, ends in box.items() for op, end in zip((">=", "<"), ends, strict=True)]
    conditions = [{"feature": f"x{index}", "op": op, "value": end} for index, op, end in bounds if np.isfinite(end)]
    return {"if": conditions, "then": label}


def select_frontier(proved):
    for first in range(0, len(proved), SERIES_LENGTH):
        if proved_indices := [index for index in range(first, first + SERIES_LENGTH) if proved[index]]:
            yield from range(proved_indices[-1], min(proved_indices[-1] + 2, first + SERIES_LENGTH))


def compare_tools(model, train, test, options):
    """Yields the metrics of the wide rules, then those of the narrow rules."""
    imported = boxwood.import_model(model)
    wide = list(generate_wide_rules(test[: options.rows], imported, train, options.seconds))
    boxes = wide + list(generate_nested_boxes(test[: options.rows], model, train))
    claims = [make_claim(*box) for box in boxes]
    call_options = {"missing": False, "time_limit": options.seconds, "threads": 1}
    boxwood_results = [(verdict.status, verdict.seconds) for verdict in boxwood.prove(claims, imported, **call_options)]
    job = {"model": model, "boxes": boxes, "seconds": options.seconds}
    peer_results = boxwood_results if options.alone else run_peer("dtai-veritas", "veritas_proofs", job)
    statuses = [
        {boxwood_result[0], peer_result[0]}
        for boxwood_result, peer_result in zip(boxwood_results, peer_results, strict=True)
    ]

    narrow = [
        len(wide) + index for index in select_frontier(["proved" in status_set for status_set in statuses[len(wide) :]])
    ]
    for selected in (range(len(wide)), narrow):
        proof, seconds = time_call(boxwood.prove, [claims[index] for index in selected], imported, **call_options)
        peer_seconds = sum(min(peer_results[index][1], options.seconds) for index in selected)
        yield {
            "rules": len(selected),
            "true": sum("proved" in statuses[index] for index in selected),
            "decided": sum(verdict.status != "unknown" for verdict in proof),
            "by Veritas": sum(peer_results[index][0] != "unknown" for index in selected),
            "contradictions": sum(statuses[index] == {"proved", "refuted"} for index in selected),
            "ms": 1000 * seconds,
            "ms in the search": 1000 * sum(verdict.seconds for verdict in proof),
            "Veritas ms": 1000 * peer_seconds,
            "ratio": peer_seconds / seconds,
        }


if __name__ == "__main__":
    options = parse_arguments(__doc__, rows=8, seconds=0.5)
    results = [
        [labels | metrics for metrics in compare_tools(*case, options)] for labels, *case in iterate_cases(options)
    ]
    for title, rows in zip(("Wide rules", "Narrow rules"), zip(*results, strict=True), strict=True):
        print_table(title, rows)

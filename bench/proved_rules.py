"""boxwood.explain(proved=True) versus PyXAI, on the same rows and with the same budget for each.

PyXAI gives its sufficient reason for a forest. It has none for boosted trees, so there it gives its tree-specific
reason (the best of 50 tries, its default), which is sufficient but need not be minimal. Features are declared as
numbers, and a bound that another implies is not counted. Both tools run on one thread, take no missing values and no
one-hot groups, and start from a model that they have already converted. Lengths are means over the rows for which PyXAI
gives a reason.
"""

import boxwood
import numpy as np
from explained_models import iterate_cases, parse_arguments
from peers import run_peer
from workloads import print_table, time_call


def compare_tools(model, train, test, options):
    rows = test[: options.rows]
    imported = boxwood.import_model(model)
    call_options = {"proved": True, "missing": False, "one_hot": False, "time_limit": options.seconds, "threads": 1}
    explanations, seconds = time_call(boxwood.explain, imported, train, rows, **call_options)
    boxwood_rules = explanations.to_dicts()
    job = {"model": model, "rows": rows, "seconds": options.seconds}
    peer_results = [(0, 1.0)] * len(rows) if options.alone else run_peer("pyxai", "pyxai_reasons", job)
    solved_rows = [index for index, (length, _) in enumerate(peer_results) if length is not None]
    peer_seconds = sum(elapsed for _, elapsed in peer_results)
    return {
        "minimal": f"{sum(rule['proof']['minimal'] for rule in boxwood_rules)} of {len(rows)}",
        "PyXAI solved": len(solved_rows),
        "conditions": np.mean([boxwood_rules[index]["conditions"] for index in solved_rows or range(len(rows))]),
        "PyXAI conditions": np.mean([peer_results[index][0] for index in solved_rows]) if solved_rows else "none",
        "s a row": seconds / len(rows),
        "PyXAI s": peer_seconds / len(rows),
        "ratio": peer_seconds / seconds,
    }


if __name__ == "__main__":
    options = parse_arguments(__doc__, rows=3, seconds=5)
    print_table("Proved rules", [labels | compare_tools(*case, options) for labels, *case in iterate_cases(options)])

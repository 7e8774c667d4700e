"""Veritas seeks an input of the other class in each box, with the settings of its own robustness search."""

import time

import veritas


def verify_box(trees, box, min_output, seconds):
    start = time.perf_counter()
    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    config.ignore_state_when_worse_than = min_output
    config.stop_when_num_solutions_exceeds = 1
    config.max_focal_size, config.focal_eps = 1000, 0.2
    search = config.get_search(trees, {index: veritas.Interval(*ends) for index, ends in box.items()})
    reason = veritas.StopReason.NONE
    while reason == veritas.StopReason.NONE and time.perf_counter() - start < seconds:
        reason = search.steps(10)
    status = "proved" if reason == veritas.StopReason.NO_MORE_OPEN else "unknown"
    return "refuted" if search.num_solutions() > 0 else status, time.perf_counter() - start


def run(job):
    trees = veritas.get_addtree(job["model"], silent=True)
    objectives = {0: (trees, 1e-6), 1: (trees.negate_leaf_values(), -1e-6)}  # a tie goes to class 0
    return [verify_box(objectives[label][0], box, objectives[label][1], job["seconds"]) for box, label in job["boxes"]]

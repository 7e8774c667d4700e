"""Times m2cgen's export of a model to each language."""

import sys
import time

import m2cgen


def run(job):
    sys.setrecursionlimit(100_000)  # as its documentation advises for large ensembles
    seconds = {}
    for language in job["languages"]:
        start = time.perf_counter()
        getattr(m2cgen, f"export_to_{language}")(job["model"])
        seconds[language] = time.perf_counter() - start
    return seconds

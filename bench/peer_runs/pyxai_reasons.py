"""PyXAI's reason for each row: its number of bounds, or None if time ran out, and the seconds that it took."""

import sys
import time

sys.argv = sys.argv[:1]  # PyXAI reads the command line when it is imported

from pyxai import Explaining, Learning  # noqa: E402


def run(job):
    _, model = Learning.ModelIO.import_models(job["model"], instances_type="tabular")
    model.learner_information.feature_names = [
        f"f{index}" for index in range(job["rows"].shape[1] + 1)
    ]  # and the label
    explainer = Explaining.initialize(model, features_type={"numerical": Learning.DEFAULT})
    results = []
    for row in job["rows"]:
        start = time.perf_counter()
        explainer.set_instance(row.astype(float))
        if hasattr(job["model"], "get_booster"):
            reason = explainer.tree_specific_reason(seed=1)  # with a time limit, it would always run until the limit
        else:
            reason = explainer.sufficient_reason(time_limit=job["seconds"])
        seconds = time.perf_counter() - start
        sides = (
            None
            if reason is None
            else {(model.map_id_binaries_to_features[abs(index)][0], index > 0) for index in reason}
        )
        results.append((None if sides is None else len(sides), seconds))
    return results

"""Results on a loopback cluster of processes equal local results, even if a worker dies during the computation."""

import json
import os
import pickle

import boxwood
import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from cli_runner import run_boxwood
from distributed import Client, LocalCluster, get_worker
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB


@pytest.fixture(scope="module")
def client():
    cluster_options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    cluster_options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        # Otherwise the timer of a dead worker can permanently close its replacement while that is starting.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(n_workers=2, threads_per_worker=1, **cluster_options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def rows():
    random, row_count = np.random.default_rng(0), 12_000
    table = pd.DataFrame(
        {"x": random.random(row_count), "z": random.random(row_count), "weight": random.random(row_count)}
    )
    table["kind"] = np.where(np.arange(row_count) > 11_000, "late", random.choice(["a", "b"], row_count))
    table["truth"] = np.where(table.z > 0.998, "rare", np.where(table.x + 0.2 * table.weight > 0.8, "high", "low"))
    return table.sort_values("truth", ignore_index=True)


@pytest.fixture(scope="module")
def model(rows):
    return boxwood.TreeClassifier(max_depth=5).fit(rows[["x", "z", "kind"]], rows.truth)


@pytest.fixture(scope="module")
def rules(model, rows):
    return boxwood.extract(model, rows, rows.truth)


def make_partitioned_frame(rows, partition_count=7):
    """Return `rows` as a Dask frame with one additional, empty partition."""
    frame = dd.from_pandas(rows, partition_count)
    return dd.concat([frame, frame.partitions[0].query("x > 9")])


def make_worker_killer(marker):
    """Return a function that kills the first worker process that calls it."""

    def kill_worker():
        get_worker()  # raises outside a worker
        try:
            marker.touch(exist_ok=False)
        except FileExistsError:
            return
        os._exit(1)

    return kill_worker


@pytest.mark.usefixtures("client")
def test_predictions_are_lazy_and_match_local(rules, model, rows):
    frame = make_partitioned_frame(rows)
    for predict in [rules.predict, rules.predict_proba, rules.deciding_rule, model.model_.predict]:
        lazy = predict(frame)
        actual = lazy.compute()
        assert np.array_equal(actual, predict(rows))
        assert actual.index.equals(rows.index)
        assert np.all(actual.dtypes == lazy.dtypes)
    with pytest.raises(boxwood.InputError, match=r"in partition \d: the data has no column 'x'"):
        rules.predict(frame.drop(columns="x")).compute()


@pytest.mark.usefixtures("client")
def test_score_merges_partitions_exactly(rules, model, rows):
    frame = make_partitioned_frame(rows)
    options = {"model": model, "sample_weight": "weight", "by": ["kind", "x"]}
    expected = boxwood.score(rules, rows, rows.truth, **options).to_dict()
    assert boxwood.score(rules, frame, frame.truth, **options).to_dict() == expected
    assert str(boxwood.score(rules, frame, "truth")) == str(boxwood.score(rules, rows, rows.truth))
    with pytest.raises(boxwood.InputError, match="pass y as a Dask series"):
        boxwood.score(rules, frame, rows.truth)


@pytest.mark.usefixtures("client")
def test_score_aligns_series_by_sorted_index_or_rejects_it(rules, rows, tmp_path):
    expected = str(boxwood.score(rules, rows, rows.truth))
    X = rows.drop(columns="truth")
    assert str(boxwood.score(rules, dd.from_pandas(X, 3), dd.from_pandas(rows.truth, 5))) == expected
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows.truth.to_csv(tmp_path / "y.csv", index=False)
    csv_frame = dd.read_csv(tmp_path / "rows.csv", blocksize=300_000)
    assert str(boxwood.score(rules, csv_frame.drop(columns="truth"), csv_frame.truth)) == expected
    for y in (dd.read_csv(tmp_path / "y.csv").truth, dd.from_pandas(rows.truth, csv_frame.npartitions)):
        with pytest.raises(boxwood.InputError, match="series for y does not come from the data frame"):
            boxwood.score(rules, csv_frame, y)


@pytest.mark.usefixtures("client")
def test_score_black_box_decisions_match_local(rows):
    X, y = rows[["x", "z"]], rows.truth == "rare"
    frame = make_partitioned_frame(X.assign(y=y))
    rules = boxwood.RuleSet.from_text("if z > 0.99 then true\notherwise false")
    for options in [
        {"model": GaussianNB().fit(X, y), "flag_rate": 0.01},
        {"model": lambda X: X.z > 0.998, "positive": True},  # constant in most partitions
    ]:
        assert boxwood.score(rules, frame, "y", **options).to_dict() == boxwood.score(rules, X, y, **options).to_dict()


@pytest.mark.usefixtures("client")
def test_extract_uses_all_rows_of_small_frame(rules, model, rows):
    frame = make_partitioned_frame(rows)
    assert boxwood.extract(model, frame, frame.truth).to_dict() == rules.to_dict()


@pytest.mark.usefixtures("client")
def test_extract_sample_matches_command_line(model, rows, tmp_path, caplog):
    rules = boxwood.extract(model, make_partitioned_frame(rows), "truth", sample=1000)
    assert "sample of 1,000 of 12,000 rows; rare classes are oversampled" in caplog.text
    assert np.mean(rules.predict(rows[rows.truth == "rare"]) == "rare") > 0.8
    rows.to_csv(tmp_path / "rows.csv", index=False)
    model.model_.save(tmp_path / "model.json")
    options = ["--model", tmp_path / "model.json", "--target=truth", "--sample=1000", "--json"]
    local_result = json.loads(run_boxwood("extract", tmp_path / "rows.csv", *options).stdout)
    assert (local_result["rules"], local_result["summary"]) == (rules.to_dict()["rules"], rules.to_dict()["summary"])


@pytest.mark.usefixtures("client")
def test_extract_and_score_survive_worker_failure(rows, tmp_path):
    kill_worker = make_worker_killer(tmp_path / "ended")
    X = rows[["x", "z"]]

    def predict(X):
        return np.where(X.z > 0.998, "rare", np.where(X.x > 0.7, "high", "low"))

    def predict_and_kill(X):
        if X.index[0] > 6000:  # a late partition, so that other results are lost with the worker
            kill_worker()
        return predict(X)

    def predict_and_kill_on_workers(X):
        return predict_and_kill(X) if len(X) == 1000 and X.index[0] % 1000 == 0 else predict(X)

    frame = dd.from_pandas(X, 12)
    rules = boxwood.extract(predict_and_kill_on_workers, frame, sample=1500)
    assert (tmp_path / "ended").exists()
    assert rules.to_dict() == boxwood.extract(predict, dd.from_pandas(X, 1), sample=1500).to_dict()
    (tmp_path / "ended").unlink()
    score = boxwood.score(rules, frame, model=predict_and_kill_on_workers)
    assert (tmp_path / "ended").exists()
    assert score.to_dict() == boxwood.score(rules, X, model=predict).to_dict()


def test_evaluate_and_study_run_on_cluster_through_joblib(client, rows, tmp_path):
    kill_worker = make_worker_killer(tmp_path / "ended")
    X, y = rows[["x", "z"]][::40], rows.truth[::40] == "high"

    class WorkerKillingClassifier(GaussianNB):
        def fit(self, X, y):
            kill_worker()
            return super().fit(X, y)

    def get_metrics(evaluation):
        return evaluation.to_frame("pandas").drop(columns="setup").filter(regex="^(?!.*seconds)").to_dict()

    fast_options = {"folds": 2, "repeats": 2, "splits": 2, "trees": 10, "max_depth": 2}
    client.wait_for_workers(2, timeout=120)
    with joblib.parallel_config("dask"):
        evaluation = boxwood.evaluate(WorkerKillingClassifier(), X, y, folds=4, max_rules=2)
        client.wait_for_workers(2, timeout=120)  # with only one, joblib would run the jobs here
        study = boxwood.study(X, y, {"cart": "cart", "Bayes": WorkerKillingClassifier()}, **fast_options)
    assert (tmp_path / "ended").exists()
    assert get_metrics(evaluation) == get_metrics(boxwood.evaluate(GaussianNB(), X, y, folds=4, max_rules=2))
    assert study.to_dict() == boxwood.study(X, y, {"cart": "cart", "Bayes": GaussianNB()}, **fast_options).to_dict()


def test_invalid_parallel_options_are_rejected(model, rows):
    with pytest.raises(boxwood.OptionError, match="n_jobs is 0"):
        boxwood.evaluate("cart", rows[["x"]], rows.truth, n_jobs=0)
    with pytest.raises(boxwood.OptionError, match="sample is for a Dask data frame"):
        boxwood.extract(model, rows, sample=100)


@pytest.mark.parametrize("name", [name for name in dir(boxwood) if name.endswith(("Classifier", "Regressor"))])
def test_every_estimator_pickles(name, rows):
    sample = rows[::200]
    X, y = sample[["x", "z"]], sample.truth == "high" if name.endswith("Classifier") else sample.x
    estimator = pickle.loads(pickle.dumps(getattr(boxwood, name)()))
    if "n_estimators" in estimator.get_params():
        estimator.set_params(n_estimators=3)
    fitted = clone(estimator).fit(X, y)
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))

"""Every type of column, for every kind of model, in every export target on its real engine."""

import boxwood
import numpy as np
import pytest
from export_columns import COLUMN_TYPES
from export_runners import RUNNERS, TARGETS, Case
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

MODEL_KINDS = ["rules", "trained", "imported"]
SAMPLES = {
    name: make_sample(np.random.default_rng(seed)) for seed, (name, make_sample) in enumerate(COLUMN_TYPES.items())
}
NAMES = [
    f"{kind}_{name}" for name in SAMPLES for kind in MODEL_KINDS if kind != "imported" or SAMPLES[name].is_importable
]


def make_case(name):
    """Returns the case and its expected labels, computed without any export or level normalization."""
    kind, _, column_type = name.partition("_")
    sample = SAMPLES[column_type]
    canonical = sample.scoring if sample.canonical is None else sample.canonical
    if kind == "imported":
        encoders = [OneHotEncoder(handle_unknown="ignore")] if sample.is_category else []
        training = sample.training.astype(canonical.dtypes)
        pipeline = make_pipeline(*encoders, DecisionTreeClassifier(random_state=0)).fit(training, sample.labels)
        subject = boxwood.import_model(pipeline, training)
        expected = pipeline.predict(sample.scoring if sample.is_category else canonical)
    else:
        subject = boxwood.TreeClassifier().fit(sample.training, sample.labels).model_
        np.testing.assert_array_equal(subject.predict(sample.training), sample.labels)
        expected = subject.predict(canonical)
        if kind == "rules":
            subject = boxwood.extract(subject, sample.training, method="paths")
    parsed_rows = None if sample.is_category else canonical
    return Case(subject, sample.scoring, parsed_rows, sample.sql_options, keeps_nan=True), expected


@pytest.fixture(scope="module")
def cases():
    return {name: make_case(name) for name in NAMES}


@pytest.fixture(scope="module", params=TARGETS)
def results(request, cases, tmp_path_factory):
    target = request.param
    return target, RUNNERS[target]({name: case for name, (case, _) in cases.items()}, tmp_path_factory.mktemp(target))


@pytest.mark.parametrize("name", NAMES)
def test_predict_returns_expected_labels(cases, name):
    case, expected = cases[name]
    np.testing.assert_array_equal(case.predictor.predict(case.rows), expected)


@pytest.mark.parametrize("name", NAMES)
def test_export_returns_expected_labels(results, cases, name):
    target, rows_by_case = results
    case, expected = cases[name]
    if target == "sqlite" and name == "imported_missing_words":
        # SQLite stores a file's missing-value markers as text, so they are parsed as `predict` parses a file.
        missing_markers = ["", " ", "N/A", " ? ", "NULL"]
        expected = case.predictor.predict(case.rows.mask(case.rows.isin(missing_markers), None))
    labels, details = zip(*rows_by_case[name], strict=True)
    np.testing.assert_array_equal(np.array(labels, float), expected)
    if case.is_rules:
        np.testing.assert_array_equal(details, case.predictor.deciding_rule(case.rows))

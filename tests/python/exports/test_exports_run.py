"""Every export is compiled or loaded, run, and compared with boxwood's own predictions."""

import numpy as np
import pytest
from export_cases import CASES
from export_runners import RUNNERS, TARGETS


@pytest.fixture(scope="module")
def cases():
    return {name: make_case() for name, make_case in CASES.items()}


@pytest.fixture(scope="module", params=TARGETS)
def target_results(request, cases, tmp_path_factory):
    """All cases run together, as starting a compiler or a server takes longer than any of them."""
    return request.param, RUNNERS[request.param](cases, tmp_path_factory.mktemp(request.param))


def convert_to_expected_type(predictions, expected):
    """Converts the text that drivers and psql print to the type of `expected`."""
    if expected.dtype.kind in "OUT":
        return np.array(predictions, object)
    return np.array([{"t": 1, "f": 0}.get(prediction, prediction) for prediction in predictions], float)


def get_sentinel(target, name):
    """Returns what the driver prints for a row without a prediction."""
    if target not in ("c", "cpp", "java"):
        return "none"
    if name == "required_regression":
        return "nan"
    if target != "c" or name == "required_text":
        return "null"
    return "-1" if name == "required_boolean" else f"{-(2**63):.17g}"


@pytest.mark.parametrize("name", CASES)
def test_export_matches_predict(target_results, cases, name):
    target, results = target_results
    case = cases[name]
    if (target, name) == ("spark", "weighted_median"):
        pytest.skip("Spark has no export of a weighted median")
    predictions, details = zip(*results[name], strict=True)
    expected = case.predictor.predict(case.rows)
    if case.is_rules:
        deciding = case.predictor.deciding_rule(case.rows)
        no_rule = -1 if target in ("c", "cpp", "java") else None
        assert list(details) == [no_rule if rule < 0 else rule for rule in deciding]
        if (deciding < 0).any():
            predictions = np.array(predictions, object)
            assert {str(prediction).lower() for prediction in predictions[deciding < 0]} == {get_sentinel(target, name)}
            predictions, expected = predictions[deciding >= 0], case.predictor.predict(case.rows[deciding >= 0])
    tolerance = 1e-5 if target == "sqlite" and name.startswith("xgboost") else 1e-14
    if case.is_rules or case.class_count:
        np.testing.assert_array_equal(convert_to_expected_type(predictions, expected), expected)
    else:
        np.testing.assert_allclose(convert_to_expected_type(predictions, expected), expected, rtol=tolerance)
    if case.class_count and not case.is_rules:
        probabilities = case.predictor.predict_proba(case.rows)
        if np.ndim(details) == 1:
            probabilities = probabilities[:, 1] if case.class_count == 2 else probabilities.max(axis=1)
        np.testing.assert_allclose(details, probabilities, atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", ["every_condition", "exact_thresholds", "special_names"])
def test_case_rows_cover_majority_of_rules(cases, name):
    assert len(set(cases[name].predictor.deciding_rule(cases[name].rows))) > 0.5 * len(cases[name].predictor)

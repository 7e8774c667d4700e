"""Synthetic data for the importer tests, and the comparison of an imported model with its original."""

import boxwood
import numpy as np
import pandas as pd


def make_numeric_data(seed=0, classes=2, missing=0.0, row_count=240):
    """Return columns of very different scales, and class labels or (with `classes=0`) a positive regression target."""
    random = np.random.default_rng(seed)
    X = np.column_stack(
        [
            random.normal(size=row_count),
            random.integers(-3, 4, row_count),
            random.integers(0, 200, row_count) / 10,
            random.normal(1e6, 1e3, row_count),
            random.integers(1, 4, row_count) * 1e-6,
        ]
    )
    score = ((X - X.mean(axis=0)) / X.std(axis=0)) @ [1, 1, -1, 0.7, 0.7] + random.normal(0, 0.5, row_count)
    missing_mask = random.random(X.shape) < missing
    score += 2 * missing_mask[:, 0]
    X[missing_mask] = np.nan
    if classes == 0:
        return X, np.exp(score / 3)
    return X, np.digitize(score, np.quantile(score, np.linspace(0, 1, classes + 1)[1:-1]))


def make_mixed_data(seed=0, row_count=300, dtype="category"):
    """Return a data frame with unsorted categories and missing values, and binary labels."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 120, row_count).astype(float),
            "colour": pd.Categorical(random.choice(["z", "b", "a", "O'Neil"], row_count), ["z", "b", "a", "O'Neil"]),
            "hours per week": random.normal(40, 9, row_count).round(1),
            "floor": pd.Categorical(random.choice([30, 10, 20], row_count, p=[0.48, 0.48, 0.04]), [30, 10, 20]),
        }
    )
    for name in ("age", "colour"):
        frame.loc[random.random(row_count) < 0.1, name] = np.nan
    score = (frame.age.fillna(110) - 60) / 30 + 2 * frame.colour.isin(["z", "a"]) - (frame.floor == 10)
    score += 2 * frame.colour.isna() + (frame["hours per week"] - 40) / 9 + random.normal(0, 0.5, row_count)
    if dtype != "category":
        frame = frame.astype({"colour": dtype, "floor": int})
    return frame, (score > score.median()).to_numpy().astype(int)


def add_float_neighbours(thresholds):
    """Return the thresholds and their neighbours in float64 and in float32."""
    thresholds = np.unique([cut for cut in thresholds if abs(cut) < 1e38])
    single_precision = thresholds.astype(np.float32)
    neighbours = [
        np.nextafter(values, values.dtype.type(direction))
        for values in (thresholds, single_precision)
        for direction in (-np.inf, np.inf)
    ]
    return np.concatenate([thresholds, single_precision, *neighbours])


def make_threshold_rows(model, X, missing=True):
    """Return `X`, and copies of its rows with one value at or 1 ULP from each threshold, or 0, or missing."""
    random = np.random.default_rng(1)
    frame = pd.DataFrame(X)
    parts = [frame]
    for name, usage in zip(frame.columns, model._core.feature_use(), strict=True):
        if frame[name].dtype.kind != "f":
            continue
        values = np.repeat(
            np.concatenate([add_float_neighbours(usage.cuts), [0, 1e-36, -1e-36], [np.nan] * 5 * missing]), 3
        )
        part = frame.iloc[random.integers(len(frame), size=len(values))].copy()
        part[name] = values.astype(frame[name].dtype)
        parts.append(part)
    rows = pd.concat(parts, ignore_index=True)
    return rows if isinstance(X, pd.DataFrame) else np.ascontiguousarray(rows.to_numpy())


def assert_same_predictions(original, X, model=None, missing=True, tolerance=1e-12):
    """Assert that the imported model has the labels of `original`, and its scores within `tolerance`."""
    model = model or boxwood.import_model(original)
    rows = make_threshold_rows(model, X, missing)
    if hasattr(original, "predict_proba"):
        np.testing.assert_array_equal(model.predict(rows, threads=1), np.ravel(original.predict(rows)))
        np.testing.assert_allclose(model.predict_proba(rows, threads=1), original.predict_proba(rows), atol=tolerance)
    else:
        expected = np.ravel(original.predict(rows))
        np.testing.assert_allclose(model.predict(rows, threads=1), expected, rtol=tolerance, atol=tolerance)
    return model

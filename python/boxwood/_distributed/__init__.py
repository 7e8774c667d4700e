"""Execution on Dask and joblib."""

"""Adapters for NumPy, pandas, Polars, Arrow, Parquet and Excel."""

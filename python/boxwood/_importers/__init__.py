"""Fitted estimators, pipelines and black boxes as core models."""

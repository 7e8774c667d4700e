"""Imports skl2onnx 1.20 with stubs for two classes that it needs and scikit-learn 1.10 removed."""

from unittest.mock import patch

from sklearn import linear_model

_REMOVED_CLASSES = {name: type(name, (), {}) for name in ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor")}

with patch.multiple(linear_model, create=True, **_REMOVED_CLASSES):
    from skl2onnx import to_onnx

__all__ = ["to_onnx"]

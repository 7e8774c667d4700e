"""The scikit-learn parameters whose effect on predictions the importers account for."""

from typing import Any

from boxwood._core import InputError

_TREE = (
    "ccp_alpha class_weight criterion max_depth max_features max_leaf_nodes min_impurity_decrease min_samples_leaf "
    "min_samples_split min_weight_fraction_leaf random_state"
)
_SINGLE_TREE = f"{_TREE} categorical_features monotonic_cst splitter"
_BAGGING = "bootstrap max_samples n_estimators n_jobs oob_score verbose warm_start"
_FOREST = f"{_TREE} {_BAGGING} categorical_features monotonic_cst"
_BOOSTING = "learning_rate loss n_iter_no_change tol validation_fraction verbose warm_start"
_UNION = "n_jobs transformer_weights verbose verbose_feature_names_out"
_ENCODER = "categories dtype handle_unknown max_categories min_frequency"

_PARAMETERS = {
    "DecisionTree": _SINGLE_TREE,
    "ExtraTree": _SINGLE_TREE,
    "RandomForest": _FOREST,
    "ExtraTrees": _FOREST,
    "Bagging": f"{_BAGGING} bootstrap_features estimator max_features random_state",
    "AdaBoost": "algorithm estimator learning_rate loss n_estimators random_state",
    "GradientBoosting": f"{_TREE} {_BOOSTING} alpha init n_estimators subsample",
    "HistGradientBoosting": (
        f"{_BOOSTING} categorical_features class_weight early_stopping interaction_cst l2_regularization max_bins "
        "max_depth max_features max_iter max_leaf_nodes min_samples_leaf monotonic_cst quantile random_state scoring"
    ),
    "Pipeline": "memory steps transform_input verbose",
    "ColumnTransformer": f"{_UNION} force_int_remainder_cols remainder sparse_threshold transformers",
    "FeatureUnion": f"{_UNION} transformer_list",
    "FunctionTransformer": (
        "accept_sparse check_inverse feature_names_out func inv_kw_args inverse_func kw_args validate"
    ),
    "StandardScaler": "copy with_mean with_std",
    "RobustScaler": "copy quantile_range unit_variance with_centering with_scaling",
    "MaxAbsScaler": "clip copy",
    "MinMaxScaler": "clip copy feature_range",
    "Binarizer": "copy threshold",
    "MissingIndicator": "error_on_new features missing_values sparse",
    "SimpleImputer": "add_indicator copy fill_value keep_empty_features missing_values strategy",
    "OneHotEncoder": f"{_ENCODER} drop feature_name_combiner sparse_output",
    "OrdinalEncoder": f"{_ENCODER} encoded_missing_value unknown_value",
    "TargetEncoder": "categories cv random_state shuffle smooth target_type",
}


def check_known(owner: Any, kind: str, name: Any, known_names: str) -> None:
    """Raise an `InputError` unless `name` is one of the space-separated `known_names`."""
    if name not in known_names.split():
        raise InputError(
            f"its {type(owner).__name__} has the {kind} {name!r}, which this version of boxwood does not support"
        )


def check_parameters(estimator: Any) -> None:
    """Raise an `InputError` for an unknown parameter, unless it is disabled by None or False."""
    known_names = _PARAMETERS[type(estimator).__name__.removesuffix("Classifier").removesuffix("Regressor")]
    for name, value in estimator.get_params(deep=False).items():
        if value is not None and value is not False:
            check_known(estimator, "parameter", name, known_names)

"""Edge cases for the exporters: rule sets and models, each with rows that exercise it."""

import json
import tempfile
from functools import cache, partial
from pathlib import Path

import boxwood
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from export_runners import Case
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import AdaBoostRegressor, HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

# Names that need escaping. Each of the last two pairs maps to one identifier in most languages.
SPECIAL_NAMES = [
    "O'Neil",
    'size "net" & tax',
    "class",
    "*/",
    "=1+1",
    "</script>",
    "größe",
    "a\\u000a\\",
    "??/ 😀 $x %s",
    "`x` --",
]
SPECIAL_NAMES += ["two\nlines", "row", "7", "if", "a b", "a-b", "日本", "中国"]

CASES = {}


def register_case(function):
    return CASES.setdefault(function.__name__.removeprefix("make_"), cache(function))


def make_rule_set(rules, otherwise, task="classification"):
    """Build a rule set from (conditions, prediction) pairs; a condition is (feature, op, value, or_missing)."""
    keys = ("feature", "op", "value", "or_missing")
    rule_documents = [
        {"if": [dict(zip(keys, condition, strict=False)) for condition in conditions], "then": prediction}
        for conditions, prediction in rules
    ]
    document = {"format": "boxwood-rules", "version": 1, "task": task, "rules": rule_documents, "otherwise": otherwise}
    return boxwood.RuleSet.from_text(json.dumps(document))


def add_float_neighbours(values):
    values = np.asarray(values, float)
    return np.concatenate([np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)])


def make_threshold_rows(model, X, max_thresholds=30):
    """Return rows of `X`, and copies with one value at or 1 ULP from a threshold, or 0, or missing."""
    random = np.random.default_rng(0)
    X = X.astype(dict.fromkeys(X.select_dtypes("category"), object))
    parts = [X.head(60)]
    for name, usage in zip(X.columns, model._core.feature_use(), strict=True):
        thresholds = random.permutation(np.unique(usage.cuts))[:max_thresholds]
        values = (
            [*add_float_neighbours(thresholds), 0.0, np.nan] * 2 if X[name].dtype.kind == "f" else ["unseen", None] * 5
        )
        parts.append(X.sample(len(values), replace=True, random_state=0).assign(**{name: values}))
    return pd.concat(parts, ignore_index=True)


def fit_case(estimator, X, y):
    model = boxwood.import_model(estimator.fit(X, y))
    return Case(model, make_threshold_rows(model, X))


def convert_to_rules_case(tree):
    return Case(boxwood.extract(tree.predictor, tree.rows, method="paths"), tree.rows)


def make_mixed_data(row_count=300, categories=True):
    random = np.random.default_rng(1)
    X = pd.DataFrame({"age": random.integers(18, 80, row_count) * 1.0, "ratio": random.normal(size=row_count)})
    X["home"] = random.choice(["rent", "own", "O'Neil", "boat"], row_count)
    score = X.age / 20 + X.ratio + 2 * X.home.isin(["rent", "boat"]) + random.normal(0, 0.3, row_count)
    X = X.mask(random.random(X.shape) < 0.15)
    return (X if categories else X.drop(columns="home")), score + X.age.isna()


@register_case
def make_every_condition(rule_count=60, condition_count=5):
    random = np.random.default_rng(2)
    thresholds = [-2.5, 0.0, 0.1, 1e-6, 54.0, 1700000001.5, 1e22, *random.normal(size=12)]
    days = ["1969-12-31", "2024-01-31", "2024-01-31T12:30:15"]
    levels = ["a", "b", "c d", "A"]

    def draw_condition():
        comparison, membership = random.choice(["<", "<=", ">", ">="]), random.choice(["in", "not in"])
        candidates = [
            (random.choice(["x", "y"]), comparison, random.choice(thresholds)),
            ("day", comparison, random.choice(days)),
            ("kind", membership, random.choice(levels, random.integers(1, 4), replace=False).tolist()),
            ("floor", membership, [int(random.integers(3))]),
            ("flag", membership, [bool(random.integers(2))]),
            (random.choice(["x", "day", "kind"]), random.choice(["is missing", "is not missing"])),
        ]
        condition = candidates[random.choice(6, p=[0.4, 0.15, 0.2, 0.1, 0.05, 0.1])]
        return (*condition, bool(random.random() < 0.3)) if len(condition) == 3 else condition

    rules = make_rule_set(
        [([draw_condition() for _ in range(condition_count)], int(random.integers(-1, 3))) for _ in range(rule_count)],
        5_000_000_000,
    )
    timestamps = [pd.Timestamp(day) + pd.Timedelta(seconds=step) for day in days for step in (-1, 0, 1)]
    numbers = [*add_float_neighbours(thresholds), np.inf, -np.inf, *[np.nan] * 8]
    columns = {"x": numbers, "y": numbers, "day": [*timestamps, pd.NaT], "kind": [*levels, "unseen", None]}
    columns |= {"floor": [0, 1, 2, 9], "flag": [True, False]}
    return Case(
        rules,
        pd.DataFrame(
            {
                name: pd.Series(values).sample(1500, replace=True, random_state=random).array
                for name, values in columns.items()
            }
        ),
    )


@register_case
def make_every_condition_in_tables():
    case = make_every_condition(130, 7)
    assert "accepting" in case.predictor.export("c")
    return case


def make_required_features_case(predictions, rule_count=3, task="classification"):
    """Build rules that require `x` and `kind`, and impute 0 for a missing `y`."""
    rules = [
        ([("x", ">", index % 3), ("y", "<", 1), ("kind", "not in", ["a"])], predictions[0])
        for index in range(rule_count)
    ]
    document = make_rule_set(rules, predictions[1], task).to_dict()
    document |= {"version": 2, "required": ["x", "kind"], "if_missing": {"y": 0}}
    rows = pd.DataFrame({"x": [5, 5, np.nan, 5, 5, 5], "y": [np.nan, 2, 0, 0, 0, 0], "kind": [*"bbb", None, "NA", "a"]})
    rule_set = boxwood.RuleSet.from_text(json.dumps(document))
    assert rule_set.deciding_rule(rows).tolist() == [1, 0, -1, -1, -1, 0]
    return Case(rule_set, rows)


CASES |= {
    "required_text": partial(make_required_features_case, ["yes", "no"]),
    "required_integer": partial(make_required_features_case, [-1, 7]),
    "required_boolean": partial(make_required_features_case, [True, False]),
    "required_regression": partial(make_required_features_case, [0.5, 2.5], task="regression"),
    "required_in_tables": partial(make_required_features_case, [-1, 7], rule_count=120),
}


@register_case
def make_exact_thresholds():
    """Each row is at or 1 ULP from its deciding threshold, and the predictions also need all 17 digits."""
    random = np.random.default_rng(3)
    thresholds = np.sort([1e-6, 2e-6, 3e-6, *(random.normal(size=200) * 10.0 ** random.integers(-30, 30, 200))])
    rules = make_rule_set(
        [([("x", "<=" if index % 2 else "<", cut)], cut) for index, cut in enumerate(thresholds)], 0.0, "regression"
    )
    return Case(rules, pd.DataFrame({"x": add_float_neighbours(thresholds)}))


@register_case
def make_special_names():
    antecedents = [[(name, "in", [name]) if index % 2 else (name, ">", 0)] for index, name in enumerate(SPECIAL_NAMES)]
    antecedents += [[("level", "in", [name])] for name in SPECIAL_NAMES]
    rules = make_rule_set(list(zip(antecedents, SPECIAL_NAMES * 2, strict=True)), "none")
    default_row = {name: "other" if index % 2 else 0.0 for index, name in enumerate(SPECIAL_NAMES)} | {"level": "other"}
    rows = [default_row | {name: name if index % 2 else 1.0} for index, name in enumerate(SPECIAL_NAMES)]
    return Case(rules, pd.DataFrame([default_row, *rows, *(default_row | {"level": name} for name in SPECIAL_NAMES)]))


@register_case
def make_special_names_tree():
    rows = make_special_names().rows
    tree = boxwood.TreeClassifier().fit(
        rows, pd.Series(["none", *SPECIAL_NAMES, *SPECIAL_NAMES], name='"""*/\n\\u000a-- \\')
    )
    return Case(tree.model_, rows)


@register_case
def make_three_thousand_rules():
    random = np.random.default_rng(4)
    rules = [
        ([("a", ">", index / 7), ("a", "<=", (index + 1) / 7), ("b", "not in", [f"k{index % 9}"])], index % 2 == 0)
        for index in range(3000)
    ]
    a = np.concatenate([add_float_neighbours([0, 2999 / 7, 3000 / 7]), random.uniform(0, 430, 200)])
    return Case(make_rule_set(rules, False), pd.DataFrame({"a": a, "b": [f"k{index % 11}" for index in range(len(a))]}))


@register_case
def make_deep_tree():
    X = pd.DataFrame({"a": np.arange(1501.0)})
    tree = DecisionTreeClassifier(random_state=0)
    case = fit_case(tree, X, np.arange(1501) % 2)
    assert tree.get_depth() == 1500
    return Case(case.predictor, pd.concat([case.rows, X.tail(3)]))


@register_case
def make_deep_tree_as_rules():
    return convert_to_rules_case(make_deep_tree())


@register_case
def make_thousands_of_terms():
    X, score = make_mixed_data()
    return fit_case(boxwood.BoostingRegressor(n_estimators=2100, max_depth=1, n_jobs=1), X, score)


@register_case
def make_single_leaf():
    X, _ = make_mixed_data(categories=False)
    return fit_case(DecisionTreeClassifier(), X, ["same"] * len(X))


@register_case
def make_single_leaf_as_rules():
    return convert_to_rules_case(make_single_leaf())


@register_case
def make_no_rules():
    return Case(make_rule_set([], 2.5, "regression"), pd.DataFrame({"a": [1.0, np.nan]}))


@register_case
def make_tiny_values():
    return fit_case(boxwood.TreeClassifier(), pd.DataFrame({"a": [1e-6, 2e-6, 3e-6]}), [0, 1, 0])


@register_case
def make_tiny_values_as_rules():
    return convert_to_rules_case(make_tiny_values())


@register_case
def make_forest_with_missing():
    X, score = make_mixed_data(categories=False)
    forest = RandomForestClassifier(6, max_depth=5, random_state=0)
    return fit_case(forest, X, pd.qcut(score, 3, ["low", "middle", "high"]).astype(str))


@register_case
def make_forest_as_rules():
    forest = make_forest_with_missing()
    return Case(boxwood.extract(forest.predictor, forest.rows, threads=1), forest.rows)


@register_case
def make_tree_of_categories():
    return fit_case(boxwood.TreeRegressor(max_depth=5), *make_mixed_data())


@register_case
def make_tree_of_categories_as_rules():
    return convert_to_rules_case(make_tree_of_categories())


@register_case
def make_binary_boosting():
    X, score = make_mixed_data()
    return fit_case(boxwood.BoostingClassifier(n_estimators=8, n_jobs=1), X, score > 3)


@register_case
def make_multiclass_boosting():
    X, score = make_mixed_data()
    return fit_case(boxwood.BoostingClassifier(n_estimators=5, n_jobs=1), X, np.digitize(score, [2, 4]))


@register_case
def make_poisson_boosting():
    X, score = make_mixed_data(categories=False)
    return fit_case(HistGradientBoostingRegressor(loss="poisson", max_iter=4, max_depth=3), X, np.abs(score))


@register_case
def make_weighted_median():
    X, score = make_mixed_data(categories=False)
    return fit_case(AdaBoostRegressor(n_estimators=7, random_state=0), X.fillna(0), score)


@register_case
def make_one_hot_columns():
    X, _ = make_mixed_data()
    X = pd.get_dummies(X.fillna({"home": "own"}), columns=["home"], dtype=float, drop_first=True)
    rules = boxwood.extract(
        lambda rows: (rows.home_rent + rows.home_boat + (rows.age > 50)).astype(int), X, task="classification"
    )
    assert "one-hot home" in rules.export("text")
    X.loc[:5, X.columns[2:]] = np.nan
    return Case(rules, X)


@register_case
def make_one_hot_columns_in_tables():
    small_case = make_one_hot_columns()
    with tempfile.TemporaryDirectory() as directory:
        small_case.predictor.save(path := Path(directory, "rules.json"))
        document = json.loads(path.read_text())
    rules = boxwood.RuleSet.from_text(json.dumps(document | {"rules": document["rules"] * 100}))
    assert "accepting" in rules.export("c")
    return Case(rules, small_case.rows)


@register_case
def make_columns_by_position():
    X, score = make_mixed_data(categories=False)
    X = pd.DataFrame({"x0": 0.0, "x1": X.age, "x2": X.ratio})
    tree = boxwood.import_model(DecisionTreeClassifier(max_depth=3).fit(X.to_numpy(), score > 3))
    return Case(boxwood.extract(tree, X.to_numpy(), method="paths"), make_threshold_rows(tree, X))


def fit_verified_case(estimator, X, y):
    """Like `fit_case`, and assert that the imported model predicts as `estimator` does on the rows of the case."""
    case = fit_case(estimator, X, y)
    rows = case.rows[~case.rows.isin(["unseen"]).any(axis=1)].astype(X.dtypes)
    np.testing.assert_allclose(case.predictor.predict(rows), np.ravel(estimator.predict(rows)), rtol=1e-6)
    return case


@register_case
def make_xgboost_multiclass():
    X, score = make_mixed_data()
    booster = XGBClassifier(n_estimators=6, max_depth=3, enable_categorical=True, n_jobs=1)
    return fit_verified_case(booster, X.astype({"home": "category"}), np.digitize(score, [2, 4]))


@register_case
def make_xgboost_regression():
    return fit_verified_case(XGBRegressor(n_estimators=260, max_depth=1, n_jobs=1), *make_mixed_data(categories=False))


@register_case
def make_xgboost_tree_as_rules():
    X, score = make_mixed_data(categories=False)
    return convert_to_rules_case(
        fit_verified_case(XGBClassifier(n_estimators=1, learning_rate=1, n_jobs=1), X, score > 3)
    )


def make_zero_as_missing_case(tree_count):
    X, score = make_mixed_data(categories=False)
    X = X.assign(ratio=X.ratio.round())
    booster = LGBMRegressor(n_estimators=tree_count, zero_as_missing=True, min_child_samples=5, n_jobs=1, verbose=-1)
    return fit_verified_case(booster, X, score + 9 * (X.ratio == 0))


@register_case
def make_lightgbm_zero_as_missing():
    return make_zero_as_missing_case(3)


@register_case
def make_lightgbm_zero_as_rules():
    return convert_to_rules_case(make_zero_as_missing_case(1))


@register_case
def make_lightgbm_timestamps():
    X = pd.DataFrame({"time": [1700000001.0, 1700000002.0] * 30})
    case = fit_verified_case(LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1), X, [0, 1] * 30)
    assert case.predictor.predict(X.head(2)).tolist() == [0, 1]
    return case


@register_case
def make_catboost_binary():
    X, score = make_mixed_data(categories=False)
    booster = CatBoostClassifier(iterations=4, depth=3, thread_count=1, verbose=0, allow_writing_files=False)
    return fit_verified_case(booster, X, (score > 3).astype(int))


def make_degenerate_trees(seed, link, classes):
    """Build a model of random trees whose splits share children, repeat tests or send every row to one child."""
    random = np.random.default_rng(seed)
    X, score = make_mixed_data()
    learner = boxwood.TreeClassifier if classes else boxwood.TreeRegressor
    document = json.loads(learner().fit(X, np.digitize(score, [2, 4][: classes - 1])).model_._core.to_bytes())
    outputs = classes if classes > 2 else 1
    tests = [[30, 50, "inf", "-inf"], [-1, 0, 0.5], [[], [0], [1, 3], [0, 1, 2, 3]]]

    def make_tree(output):
        features = random.integers(3, size=9).tolist()
        children = np.arange(9) + random.integers(1, 5, (2, 9))
        left, right = np.where(children < 9, children, 8 - children).tolist()
        splits = {"feature": features, "left": left, "right": right}
        splits["missing_left"] = random.integers(2, size=9).tolist()
        splits["test"] = [tests[feature][random.integers(len(tests[feature]))] for feature in features]
        return splits | {"output": output, "width": 1, "leaves": random.normal(0, 0.3, 4).tolist()}

    document["trees"] = [make_tree(index % outputs) for index in range(9)]
    document["combination"] |= {"aggregate": "sum", "link": link, "base": [0.1] * outputs, "scale": 0.7}
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "model.json").write_text(json.dumps(document))
        model = boxwood.load(Path(directory, "model.json"))
    return Case(model, make_threshold_rows(model, X))


for seed, (link, classes) in enumerate([("softplus", 0), ("signed_square", 0), ("step", 2), ("logistic_each", 3)]):
    CASES[f"degenerate_trees_{link}"] = partial(make_degenerate_trees, seed, link, classes)

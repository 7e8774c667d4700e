"""The 13 measures against R, SciPy, scikit-learn and reference implementations; the ranking; the rank command."""

import json

import boxwood
import numpy as np
import pandas as pd
import pytest
from cli_runner import run_boxwood
from repository_paths import R_REFERENCE_DIRECTORY
from scipy import stats
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score, roc_auc_score

ROWS = pd.read_csv(R_REFERENCE_DIRECTORY / "rank_rows.csv")
X, Y = ROWS.drop(columns="class"), ROWS["class"]
EXPECTED = pd.read_csv(R_REFERENCE_DIRECTORY / "rank_scores.csv", index_col="feature")


def compute_scores(X, y, trees=2, **options):
    frame = boxwood.rank(X, y, trees=trees, **options).to_frame("pandas", scores=True)
    return frame.set_index("feature").loc[X.columns].drop(columns=["rank", "mean_rank"])


@pytest.fixture(scope="module")
def scores():
    return compute_scores(X, Y, trees=2000)


@pytest.mark.parametrize("measure", ["Chi2", "IG", "GainR", "SU", "Rel"])
def test_filter_measures_match_fselector(scores, measure):
    np.testing.assert_allclose(scores[measure], EXPECTED[measure], atol=1e-9)


def test_one_r_matches_fselector_up_to_offset(scores):
    assert np.ptp(scores["OneR"] - EXPECTED["OneR"]) < 1e-9
    assert scores["OneR"]["colour"] == pytest.approx(pd.crosstab(X["colour"], Y).max(axis=1).sum() / len(Y))


@pytest.mark.parametrize("measure", ["Rimp", "Rper", "RFi", "PCF"])
def test_forest_measures_approximate_r(scores, measure):
    np.testing.assert_allclose(scores[measure], EXPECTED[measure], atol=0.08 * EXPECTED[measure].max())
    assert stats.spearmanr(scores[measure], EXPECTED[measure]).statistic > 0.95


@pytest.mark.parametrize("y", [Y, Y == "mid"], ids=["three classes", "two"])
def test_statistical_measures_match_scipy_and_scikit_learn(y):
    actual = compute_scores(X, y)
    for name in X:
        columns = pd.get_dummies(X[[name]]).to_numpy(float).T
        expected = {
            "KT": max(stats.kruskal(*(column[y == label] for label in set(y))).statistic for column in columns),
            "ANOVA": f_classif(columns.T, y)[0].max(),
            "AUC": max(abs(roc_auc_score(y == label, column) - 0.5) for column in columns for label in set(y)),
        }
        assert actual.loc[name, list(expected)].to_dict() == pytest.approx(expected)


def compute_reference_cuts(values, y):
    """A direct implementation of Fayyad and Irani's MDL discretization."""

    def compute_entropy(labels):
        return stats.entropy(np.unique(labels, return_counts=True)[1], base=2)

    def compute_gain(cut):
        return compute_entropy(y) - sum(side.mean() * compute_entropy(y[side]) for side in (values < cut, values > cut))

    distinct = np.unique(values)
    if len(distinct) < 2:
        return []
    cut = max((distinct[1:] + distinct[:-1]) / 2, key=lambda cut: round(compute_gain(cut), 10))
    low, high = values < cut, values > cut
    parent, left, right = (len(set(labels)) * compute_entropy(labels) for labels in (y, y[low], y[high]))
    if compute_gain(cut) <= (np.log2(len(y) - 1) + np.log2(3 ** len(set(y)) - 2) - parent + left + right) / len(y):
        return []
    return [*compute_reference_cuts(values[low], y[low]), cut, *compute_reference_cuts(values[high], y[high])]


@pytest.mark.parametrize("seed", range(4))
def test_discretization_matches_reference_with_missing_as_level(seed):
    random = np.random.default_rng(seed)
    y = random.integers(0, 2 + seed, 200)
    values = np.round(4 * y + random.normal(0, 1.5, 200))
    values[(y == 0) & (random.random(200) < 0.3)] = np.nan
    is_present = ~np.isnan(values)
    feature = boxwood.rank(values[:, None], y, trees=2).to_dict()["features"][0]
    assert feature["cuts"] == compute_reference_cuts(values[is_present], y[is_present]) != []
    bins = np.where(is_present, np.digitize(values, feature["cuts"]), -1)
    actual = feature["scores"]
    assert actual["IG"] == pytest.approx(mutual_info_score(bins, y) / np.log(2))
    assert actual["Chi2"] == pytest.approx(stats.contingency.association(pd.crosstab(bins, y)))
    assert actual["KT"] == pytest.approx(
        stats.kruskal(*(values[is_present & (y == label)] for label in set(y))).statistic
    )
    assert actual["ANOVA"] == pytest.approx(f_classif(values[is_present, None], y[is_present])[0][0])
    pair_signs = np.nan_to_num(np.sign(values[:, None] - values))
    assert actual["AUC"] == pytest.approx(
        max(abs(pair_signs[y == label][:, y != label].mean()) / 2 for label in set(y))
    )


def test_relief_matches_reference_with_missing_values_and_rare_class():
    random = np.random.default_rng(0)
    values = random.random((700, 4))
    y = (values[:, 0] > 0.2).astype(int)
    y[:3] = 2
    values[random.random(700) < 0.1, 1] = np.nan
    scaled = (values - np.nanmin(values, 0)) / (np.nanmax(values, 0) - np.nanmin(values, 0))
    expected = np.zeros(4)
    for row, row_values in enumerate(scaled):
        differences = np.where(
            np.isnan(scaled) | np.isnan(row_values), np.isnan(scaled) != np.isnan(row_values), abs(scaled - row_values)
        )
        nearest = np.argsort((differences**2).sum(axis=1))[1:]
        for label in range(3):
            weight = -1 if label == y[row] else (y == label).sum() / (y != y[row]).sum()
            expected += weight * differences[nearest[y[nearest] == label][:5]].mean(axis=0) / len(y)
    np.testing.assert_allclose(compute_scores(pd.DataFrame(values, columns=list("abcd")), y)["Rel"], expected)


def test_rank_assigns_tied_ranks_and_orders_subsets_by_mean():
    ranking = boxwood.rank(X.assign(twin=3 * X["middle"], same=1), Y, trees=50)
    ranks, values = (ranking.to_frame("pandas", scores=flag).set_index("feature") for flag in (False, True))
    expected = values.iloc[:, 2:].round(9).rank(method="min", ascending=False)
    np.testing.assert_array_equal(ranks.iloc[:, 2:], expected)
    assert ranks["ANOVA"]["twin"] == ranks["ANOVA"]["middle"]
    np.testing.assert_allclose(ranks["mean_rank"], np.sort(expected.mean(axis=1)))
    assert ranking.subsets == [list(ranks.index[:size]) for size in (3, 6, 9)]
    assert [len(names) for names in boxwood.rank(X.iloc[:, :2], Y, trees=2).subsets] == [1, 2]


def test_rank_depends_on_seed_but_not_thread_count():
    single_thread, multi_thread, other_seed = (
        compute_scores(X, Y, 30, seed=seed, threads=threads) for seed, threads in [(0, 1), (0, 3), (1, 1)]
    )
    assert single_thread.equals(multi_thread)
    assert not single_thread["Rper"].equals(other_seed["Rper"])


def test_rank_handles_extreme_columns():
    random = np.random.default_rng(0)
    y = np.arange(120) % 2
    extreme_columns = pd.DataFrame(
        {
            "answer": 0.1 * y,
            "huge": 1e308 * (y - random.random(120)),
            "infinite": np.where(y & (np.arange(120) < 40), np.inf, random.random(120)),
            "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(60 * y + random.integers(0, 50, 120), "D"),
            "many": [f"level {index % 80}" for index in range(120)],
            "same": 7.0,
            "empty": np.nan,
        }
    )
    actual = compute_scores(extreme_columns, y, trees=40)
    assert actual["ANOVA"]["answer"] == np.inf
    assert np.isfinite(actual.drop(index="answer")).all(axis=None)
    assert actual["ANOVA"]["huge"] == pytest.approx(f_classif(extreme_columns[["huge"]] / 1e308, y)[0][0])
    np.testing.assert_allclose(actual["IG"][["answer", "huge", "date", "many"]], 1)
    assert (actual.loc[["same", "empty"]].drop(columns="OneR") == 0).all(axis=None)
    assert boxwood.rank([[0], [1]], [0, 1]).subsets == [["x0"]]


@pytest.mark.parametrize("levels", [8, 100])
def test_permuting_only_feature_drops_accuracy_to_baseline(levels):
    codes = np.arange(3000) % levels
    column = pd.Series([f"level {code:02}" for code in codes]).mask(codes == 1)
    actual = compute_scores(column.to_frame("code"), codes % 2, trees=8).loc["code"]
    assert actual["Rper"] == pytest.approx(0.5, abs=0.03)
    assert actual["Rimp"] == pytest.approx(3000 * 0.5, rel=0.01)


def test_rank_samples_large_table_unless_class_is_rare(caplog):
    random = np.random.default_rng(0)
    large_table = pd.DataFrame(random.integers(8, size=(12_000, 4)), columns=list("abcd"))
    score = large_table @ [4, 2, 1, 0] + random.normal(size=len(large_table))
    full = compute_scores(large_table, score > 24, trees=16, tree_rows=len(large_table))
    compute_scores(large_table, score > 42)
    assert "sample" not in caplog.text
    sampled = compute_scores(large_table, score > 24, trees=16, threads=1)
    assert "a sample of 5,000 of the 12,000 rows" in caplog.text
    assert sampled.equals(compute_scores(large_table, score > 24, trees=16, tree_rows=5000, threads=3))
    np.testing.assert_allclose(sampled[["Rper", "PCF"]], full[["Rper", "PCF"]], atol=0.03)
    assert sampled["Rimp"].sum() == pytest.approx(full["Rimp"].sum() * 5 / 12, rel=0.05)


def test_single_class_sample_yields_finite_scores():
    assert np.isfinite(compute_scores(pd.DataFrame({"a": range(3000)}), np.arange(3000) == 7, 8, tree_rows=100)).all(
        axis=None
    )


def test_rank_logs_identifier_column(caplog):
    boxwood.rank(X.assign(name=[f"person {index}" for index in X.index]), Y, trees=2)
    assert "'name' has a different value in nearly every row" in caplog.text


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (X["strong"], {}, "'strong' is a regression target.*bin it into ranges"),
        (["a"] * len(Y), {}, "is 'a' in every row"),
        (Y[:5], {}, "160 rows but comes with 5 labels"),
        (Y, {"trees": 1}, "trees is 1; expected an integer from 2"),
        (Y, {"tree_rows": 5}, "tree_rows is 5; expected an integer >= 100"),
        (Y, {"seed": -1}, "seed is -1"),
    ],
)
def test_rank_rejects_invalid_arguments(y, options, message):
    with pytest.raises(boxwood.Error, match=message):
        boxwood.rank(X, y, **options)


def test_rank_command_matches_python_api(tmp_path):
    ROWS.rename(columns={"noise": "=1+1"}).to_csv(data := tmp_path / "rows.csv", index=False)
    table = boxwood.read_table(data)
    ranking = boxwood.rank(table.drop("class"), table["class"], trees=20, tree_rows=120)
    command = ["rank", data, "--target", "class", "--trees", 20, "--tree-rows", 120]
    assert json.loads(run_boxwood(*command, "--json").stdout) == ranking.to_dict()
    assert run_boxwood(*command, "--csv", tmp_path / "ranks.csv").stdout == f"{ranking}\n"
    saved, frame = pd.read_csv(tmp_path / "ranks.csv"), ranking.to_frame("pandas")
    pd.testing.assert_frame_equal(saved[frame.columns], frame.replace("=1+1", "'=1+1"))
    np.testing.assert_allclose(saved["KT_score"], ranking.to_frame("pandas", scores=True)["KT"])
    assert f" {saved['KT_score'][0]:.1f} " in run_boxwood(*command, "--scores").stdout

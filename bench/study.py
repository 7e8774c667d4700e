"""`rank` versus its reference implementations, and `study` versus the paper on heart.

Usage: python bench/study.py DATA_DIRECTORY [rank_heart] [rank_adult] [rank_samples] [paper] [panel]

The first two need `Rscript` on the PATH, with FSelector, ranger, randomForest and party. Times are CPU seconds on
one thread. The references' times leave out starting R and Java and reading the file; boxwood's include converting the
frame.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import boxwood
import numpy as np
import pandas as pd
from scipy.stats import kruskal, spearmanr
from sklearn.feature_selection import f_classif
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits
from workloads import print_table, run_parts

FOREST_MEASURES = ["Rimp", "Rper", "RFi", "PCF"]
PAPER_ORDER = ["cp", "thal", "ca", "oldpeak", "thalach", "exang", "slope", "sex"]


def load_table(directory, name):
    """Several references reject missing values, so a missing category becomes one more level."""
    frame = pd.read_csv(directory / f"{name}.csv").fillna("unknown")
    return frame.drop(columns="class"), frame["class"]


def run_r_references(X, y, trees, ctrees, relief):
    with tempfile.TemporaryDirectory() as directory:
        X.assign(**{"class": y}).to_csv(path := Path(directory, "rows.csv"), index=False)
        script = Path(__file__).parent / "peer_runs" / "importance.R"
        command = ["Rscript", script, path, str(trees), str(ctrees), "relief" if relief else "none"]
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return {name: (float(seconds), np.array(rest, float)) for name, seconds, *rest in (x.split(",") for x in lines)}


def run_python_references(X, y):
    positive = (y == y.iloc[0]).to_numpy()
    columns = [pd.get_dummies(X[[name]]).to_numpy(float).T for name in X]
    measures = {
        "KT": lambda column: kruskal(column[positive], column[~positive]).statistic,
        "ANOVA": lambda column: f_classif(column[:, None], positive)[0][0],
        "AUC": lambda column: abs(roc_auc_score(positive, column) - 0.5),
    }
    results = {}
    for name, measure in measures.items():
        start = time.process_time()
        scores = np.array([max(map(measure, group)) for group in columns])
        results[name] = time.process_time() - start, scores
    return results


def time_ranking(X, y, trees, **options):
    start = time.process_time()
    ranking = boxwood.rank(X, y, trees=trees, threads=1, **options)
    return time.process_time() - start, ranking.to_frame("pandas", scores=True).set_index("feature").loc[X.columns]


def compare_ranking(name, X, y, trees, ctrees, relief):
    references = run_r_references(X, y, trees, ctrees, relief) | run_python_references(X, y)
    boxwood.rank(X[:100], y[:100], trees=2)  # imports the package's modules
    seconds, boxwood_scores = time_ranking(X, y, trees, tree_rows=len(X))
    rows = []
    for measure, (elapsed, scores) in references.items():
        differences = boxwood_scores[measure] - scores
        differences -= differences.iloc[0] if measure == "OneR" else 0  # FSelector shifts all by one amount
        agreement = spearmanr(boxwood_scores[measure].round(10), scores.round(10)).statistic
        rows.append(
            {"measure": measure, "seconds": elapsed, "largest gap": differences.abs().max(), "Spearman": agreement}
        )
    print_table(f"{name}, {trees} trees: the references", rows)
    total = sum(row["seconds"] for row in rows)
    print(f"\nThe references take {total:.3g} s and boxwood {seconds:.3g} s: {total / seconds:.3g} times as fast.")


def rank_heart(directory):
    compare_ranking("heart", *load_table(directory, "heart"), trees=500, ctrees=500, relief=True)


def rank_adult(directory):
    """In full the references would take hours, so they do less than boxwood: no ReliefF, and only two Ctrees."""
    X, y = load_table(directory, "adult")
    compare_ranking("adult", X, y, trees=50, ctrees=2, relief=False)
    print(f"At its defaults, boxwood takes {time_ranking(X, y, 500)[0]:.3g} s.")


def rank_samples(directory):
    """Forests of 100 on samples versus those on all rows. Another seed on all rows shows what is only noise."""
    rows = []
    for name in ("adult", "eeg_eye", "letter"):
        X, y = load_table(directory, name)
        seconds, full_scores = time_ranking(X, y, 100, tree_rows=len(X))
        for label, options in [("samples", {}), ("another seed", {"tree_rows": len(X), "seed": 1})]:
            elapsed, variant_scores = time_ranking(X, y, 100, **options)
            agreement = {
                key: spearmanr(full_scores[key], variant_scores[key]).statistic
                for key in [*FOREST_MEASURES, "mean_rank"]
            }
            rows.append({"data": name, "forests": label, "seconds": elapsed, "on all rows": seconds} | agreement)
    print_table("Spearman's correlation with forests on all rows", rows)


def reproduce_paper(directory):
    """The ranking, and the trees on the paper's own subsets."""
    X, y = load_table(directory, "heart")
    print(boxwood.rank(X, y), end="\n\n")
    result = boxwood.study(X, y, ["cart", "ctree"], repeats=100, order=PAPER_ORDER)
    print(result)
    for tree in result.to_dict()["peaks"]:
        print(f"{tree['title']}: {len(tree['branches']) + 1} nodes")


def study_default_classifiers(directory):
    """The default classifiers on the paper's own subsets."""
    with threadpool_limits(1):
        print(boxwood.study(*load_table(directory, "heart"), repeats=5, splits=2, order=PAPER_ORDER))


if __name__ == "__main__":
    run_parts(
        __doc__,
        rank_heart=rank_heart,
        rank_adult=rank_adult,
        rank_samples=rank_samples,
        paper=reproduce_paper,
        panel=study_default_classifiers,
    )

"""Ranking features by 13 measures."""

import json
import math
import os
from typing import Any

from boxwood import _core
from boxwood._api.arguments import validate_arguments
from boxwood._api.options import validate_count
from boxwood._api.results import Result, make_frame
from boxwood._data.tables import to_table, to_target


class Ranking(Result):
    """The result of `rank`. Print it to see the table."""

    def __init__(self, core: _core.Ranking) -> None:
        self._core = core

    def __str__(self) -> str:
        return str(self._core.text(False)).rstrip("\n")

    def to_dict(self) -> dict[str, Any]:
        """Return the output of `boxwood rank --json`: `features`, best first, and `subsets`."""
        return dict(json.loads(self._core.to_json()))

    @property
    def subsets(self) -> list[list[str]]:
        """The names of the best third, the best two thirds and all of the features, each best first."""
        return list(self.to_dict()["subsets"])

    def to_frame(self, backend: str | None = None, *, scores: bool = False) -> Any:
        """Return a data frame, best first: `feature`, `rank`, `mean_rank`, and each measure's rank or score."""
        features = self.to_dict()["features"]
        columns = {name: [feature[name] for feature in features] for name in ("feature", "rank", "mean_rank")}
        cells = [feature["scores" if scores else "ranks"] for feature in features]
        columns |= {name: [math.inf if row[name] is None else row[name] for row in cells] for name in cells[0]}
        return make_frame(columns, backend)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the ranks and scores as CSV. If writing fails, an existing file is left unchanged."""
        self._core.save_csv(path)


def validate_rank_options(trees: int, seed: int, tree_rows: int | None) -> tuple[int, int, int | None]:
    """Validate and return the arguments of the core's `RankOptions`."""
    return (
        validate_count("trees", trees),
        validate_count("seed", seed),
        None if tree_rows is None else validate_count("tree_rows", tree_rows),
    )


@validate_arguments
def rank(
    X: Any,
    y: Any,
    *,
    trees: int = 500,
    tree_rows: int | None = None,
    task: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Ranking:
    """Rank features by their relevance to the class, using their mean rank under 13 importance measures.

    Args:
        X: A NumPy array, or a pandas, Polars or Arrow table. Text and missing values need no preprocessing.
        y: Class labels.
        trees: Number of trees in each of the two forests that supply four of the measures.
        tree_rows: Number of training rows for each of those trees; by default all, or a sample above 10,000 rows.
        task: "classification" treats `y` as class labels, however many distinct numbers it has.
        seed: Seeds the forests and ReliefF.
        threads: Number of threads; by default one per core.
    """
    options = _core.RankOptions(*validate_rank_options(trees, seed, tree_rows))
    return Ranking(_core.rank_features(to_table(X), to_target(y, task), options, threads))

"""Writes model.txt: the LightGBM file that a colleague hands over. Its argument is the table of loans."""

import sys

import lightgbm
import pandas as pd

loans = pd.read_csv(sys.argv[1], dtype=dict.fromkeys(["employment", "housing", "purpose"], "category"))
rows = lightgbm.Dataset(loans.drop(columns="outcome"), loans["outcome"] == "default")
settings = {"objective": "binary", "num_leaves": 8, "verbose": -1}
lightgbm.train(settings, rows, num_boost_round=60).save_model("model.txt")

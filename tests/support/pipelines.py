"""A table of mixed columns, and pipelines that need them as they are."""

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder


def shops(rows=96, groups=4):
    """`store_id` looks like an identifier, and `colour` has two spellings of one word."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "site": [f"S{row % groups}" for row in range(rows)],
            "store_id": random.integers(100, 104, rows),
            "income": random.lognormal(3, 1, rows).round(2),
            "colour": random.choice(["red", "Red", "green", "blue"], rows),
            "age": random.integers(20, 70, rows),
        }
    )
    effects = table.colour.map({"red": 0, "Red": 2, "green": 1, "blue": -1}) + table.store_id % 2
    table["y"] = (10 + np.log1p(table.income) + effects + random.normal(0, 0.3, rows)).round(3)
    table.loc[::7, "income"] = table.loc[3::11, "colour"] = np.nan
    return table


def by_name():
    logarithm = make_pipeline(SimpleImputer(strategy="median"), FunctionTransformer(np.log1p))
    labels = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    steps = [("log", logarithm, ["income"]), ("labels", labels, ["colour", "store_id"])]
    return make_pipeline(ColumnTransformer(steps, remainder="passthrough"), Ridge())


def forest():
    """It needs prepared arrays, and tells a repeated row from a weighted one. A stored committee names it."""
    return make_pipeline(FunctionTransformer(np.tanh), ExtraTreesRegressor(2, min_samples_leaf=3))

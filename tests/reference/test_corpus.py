"""The real tables of the corpus against the plain reference."""

from dataclasses import replace

import pandas as pd
import pytest

from support.agreement import agreeing_run
from support.corpus import corpus
from support.reference import FOR_CLASSES

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("learner", ["mlp", "linear"])
@pytest.mark.parametrize("kind", ["effect", "population", "seasonal"])
def test_the_corpus_agrees_with_the_reference(kind, learner, real_data):
    for number, table in enumerate(corpus(real_data, kind).values()):
        has_classes = not pd.api.types.is_numeric_dtype(table.X[table.y])
        metric = (FOR_CLASSES if has_classes else ("nrmse", "mae", "mse", "rmse"))[number % 4]
        groups = table.X[table.groups].unique()[: None if kind == "seasonal" else 24]
        some = replace(table, X=table.X[table.X[table.groups].isin(groups)])
        agreeing_run(some, learner, metric, most_subsets=30, search="quick")

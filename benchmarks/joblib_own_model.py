"""A round robin of a scikit-learn model, as one would write it with joblib.

python benchmarks/joblib_own_model.py TABLE.csv OUT.csv ridge|boost|tree [unchecked]

`unchecked` also turns scikit-learn's validation off, as an expert might.
"""

import sys

import numpy as np
import pandas as pd
import sklearn
from joblib import Parallel, delayed

SUBSETS_AT_ONCE = 128


def predictions_of(model, unchecked, x, y, own):
    if model == "ridge":
        from sklearn.linear_model import Ridge

        x = (x - x[own].mean(axis=0)) / x[own].std(axis=0)
        return Ridge().fit(x[own], y[own]).predict(x)
    if model == "boost":
        from lightgbm import LGBMRegressor

        return LGBMRegressor(n_jobs=1, verbose=-1).fit(x[own], y[own]).predict(x)
    from sklearn.tree import DecisionTreeRegressor

    # A tree needs no scaling, so the script does none.
    tree, x = DecisionTreeRegressor(max_depth=4, random_state=0), x.astype(np.float32)
    return tree.fit(x[own], y[own], check_input=not unchecked).predict(x, check_input=not unchecked)


def errors_of(vectors, model, unchecked, x, y, group):
    sizes, found = np.bincount(group), []
    with sklearn.config_context(assume_finite=unchecked, skip_parameter_validation=unchecked):
        for vector in vectors:
            chosen = (vector >> np.arange(len(sizes))[::-1] & 1).astype(bool)
            sums = np.bincount(group, (predictions_of(model, unchecked, x, y, chosen[group]) - y) ** 2)
            found.append([sums[some].sum() / sizes[some].sum() for some in (chosen, ~chosen)])
    return found


def main(table, out, model, unchecked=""):
    table = pd.read_csv(table)
    y, group = table.pop("y").to_numpy(), table.pop("group").to_numpy()
    vectors, data = np.arange(1, 2 ** (group.max() + 1) - 1), (np.ascontiguousarray(table), y, group)
    batches = np.array_split(vectors, max(len(vectors) // SUBSETS_AT_ONCE, 32))
    found = Parallel(n_jobs=2)(delayed(errors_of)(some, model, bool(unchecked), *data) for some in batches)
    pd.DataFrame(np.concatenate(found), vectors, ["train_error", "test_error"]).to_csv(out)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The hourly bikes job as one would write it with pandas, scikit-learn and joblib.

python benchmarks/joblib_round_robin.py bike_hour.csv OUT.csv

The network's settings are the best of `against_sklearn.py`'s grid.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.neural_network import MLPRegressor

INPUTS = ["workingday", "weathersit", "temp", "hum", "windspeed", "hr"]
MONTHS = np.arange(1, 11)


def error_of(vector, x, y, month):
    warnings.simplefilter("ignore")
    own, test = np.isin(month, MONTHS[[bit == "1" for bit in f"{vector:010b}"]]), month > MONTHS[-1]
    x = (x - x[own].mean(axis=0)) / x[own].std(axis=0)
    network = MLPRegressor(hidden_layer_sizes=8, activation="tanh", solver="lbfgs", alpha=1, random_state=0)
    network.fit(x[own], (y[own] - y[own].mean()) / y[own].std())
    predicted = y[own].mean() + y[own].std() * network.predict(x[test])
    return np.sqrt(np.mean((predicted - y[test]) ** 2)) / y[test].mean()


def main(hours, out):
    table = pd.read_csv(hours).query("yr == 0")
    data = table[INPUTS].to_numpy(float), table.cnt.to_numpy(float), table.mnth.to_numpy()
    errors = Parallel(n_jobs=2)(delayed(error_of)(vector, *data) for vector in range(1, 1024))
    pd.DataFrame({"test_error": errors}).to_csv(out)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The weekly S&P job as one would write it with pandas, scikit-learn and joblib.

python benchmarks/joblib_round_robin.py PRICES.csv OUT.csv
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.neural_network import MLPRegressor

LAGS, YEARS = 10, np.arange(1980, 1990)


def error_of(vector, x, latest, y, year):
    warnings.simplefilter("ignore")
    own, test = np.isin(year, YEARS[[bit == "1" for bit in f"{vector:010b}"]]), year >= 1990
    x = (x - x[own].mean(axis=0)) / x[own].std(axis=0)
    change = y[own] / latest[own] - 1
    network = MLPRegressor(
        hidden_layer_sizes=8, activation="logistic", solver="lbfgs", alpha=1, random_state=0
    )
    network.fit(x[own], (change - change.mean()) / change.std())
    predicted = latest[test] * (1 + change.mean() + change.std() * network.predict(x[test]))
    return np.sqrt(np.mean((predicted - y[test]) ** 2)) / y[test].mean()


def main(prices, out):
    table = pd.read_csv(prices, parse_dates=["Date"])
    weekly = table.groupby(table.Date.dt.to_period("W")).tail(1)
    rows = np.flatnonzero(weekly.Date.dt.year.between(1980, 1992))
    close, year = weekly.Close.to_numpy(), weekly.Date.dt.year.to_numpy()[rows]
    x = np.column_stack([close[rows - lag] / close[rows - lag - 1] - 1 for lag in range(1, LAGS + 1)])
    data = x, close[rows - 1], close[rows], year
    errors = Parallel(n_jobs=2)(delayed(error_of)(vector, *data) for vector in range(1, 1024))
    pd.DataFrame({"test_error": errors}).to_csv(out)


if __name__ == "__main__":
    main(*sys.argv[1:])

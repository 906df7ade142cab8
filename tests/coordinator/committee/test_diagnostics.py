import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix, recall_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.committee.diagnostics import diagnose

from support.committees import noisy_plane, trained_here


def test_residuals_match_leave_one_out_by_scikit_learn():
    x, y = noisy_plane(30)
    found = diagnose(trained_here(x, y, method="cv", members=10))
    predicted = cross_val_predict(LinearRegression(), x, y, cv=LeaveOneOut())
    misses = np.abs(y - predicted)
    assert found.margins[0.9] == pytest.approx(np.sort(misses)[27])  # The 28th: 0.9 of 31, rounded up.
    assert found.margins[0.99] is None
    bands = predicted.argsort().reshape(3, 10)
    assert [band.observed for band in found.calibration] == pytest.approx(y[bands].mean(axis=1))
    assert [band.rmse**2 for band in found.calibration] == pytest.approx((misses[bands] ** 2).mean(axis=1))


def test_no_band_is_of_a_few_rows_or_of_one_subject():
    x, y = noisy_plane(60)
    assert diagnose(trained_here(x[:19], y[:19], members=10)).calibration == []
    by_level = np.argsort(np.argsort(y)) // 15
    assert diagnose(trained_here(np.column_stack([x, y]), y, by_level, members=10)).calibration == []


def test_the_confusion_matrix_matches_scikit_learn():
    x, y = noisy_plane(30)
    classes = np.digitize(y, [2, 3])
    learner = Learner("sklearn.naive_bayes:GaussianNB")
    trained = trained_here(x, classes, learner=learner, classes=3, method="cv", members=10)
    rows, answers = diagnose(trained).confusion, trained.held_out.argmax(axis=1)
    assert [row.answers for row in rows] == confusion_matrix(classes, answers).tolist()
    assert [row.recall for row in rows] == pytest.approx(recall_score(classes, answers, average=None))

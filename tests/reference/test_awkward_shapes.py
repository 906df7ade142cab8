"""Every learner, metric and way of testing, on awkward shapes, against the plain reference."""

from itertools import product

import pytest

from fullrobin.common.learners.registry import REGISTRY

from support.agreement import agreeing_run
from support.awkward import WAYS, awkward
from support.reference import FOR_CLASSES, OWN, SCORES

CASES = list(product([*REGISTRY, "own"], SCORES, WAYS))


def check(learner, metric, way, seed, **options):
    classes = (2 + seed % 2) * (metric in FOR_CLASSES)
    agreeing_run(
        awkward(seed, way, classes), OWN[classes > 0] if learner == "own" else learner, metric, **options
    )


@pytest.mark.parametrize(("learner", "metric", "way"), CASES)
def test_a_run_agrees_with_the_reference(learner, metric, way):
    check(learner, metric, way, CASES.index((learner, metric, way)))

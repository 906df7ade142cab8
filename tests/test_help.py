"""What `help` shows of the Python API: every argument is described, and every example is true."""

import doctest
import inspect
import re

import pytest

import fullrobin

CALLED = ["round_robin", "compare", "hansel_chains", "CommitteeRegressor", "CommitteeClassifier"]


@pytest.mark.parametrize("name", [*CALLED, "Result"])
def test_the_example_runs(name):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(getattr(fullrobin, name)), {}, name, None, 0)
    failed, tried = doctest.DocTestRunner(verbose=False).run(example)
    assert tried and not failed


@pytest.mark.parametrize("name", CALLED)
def test_every_argument_is_described(name):
    public = getattr(fullrobin, name)
    described = ", ".join(re.findall(r"(?m)^([\w, ]+): ", inspect.getdoc(public))).split(", ")
    assert set(inspect.signature(public).parameters) - set(described) == set()

import subprocess
import sys

import pytest

from fullrobin.common.errors import InputError
from fullrobin.common.learners.registry import Learner


def test_parameters_lie_over_the_papers_defaults():
    settings = Learner("backprop", {"hidden": 3.0, "epochs": 5e3}).settings()
    assert settings == {"hidden": 3, "epochs": 5000, "decay": 0, "rate": 0.1, "momentum": 0.9}
    assert isinstance(settings["hidden"], int)


def test_an_unknown_parameter_offers_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'epochs'"):
        Learner("mlp", {"epoch": 3}).settings()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("hidden", value) for value in (0, 2.5, "8", True, None, [8, 8], 10**400)),
        *(("rate", value) for value in (0, float("nan"), float("inf"))),
        ("momentum", 1),
        ("decay", -1),
    ],
)
def test_a_bad_value_is_refused_with_its_range(name, value):
    with pytest.raises(InputError, match=f"{name} must be .*number from"):
        Learner("mlp", {name: value}).settings()


def test_every_learners_traits_can_be_read_without_numpy():
    script = """
import sys
from fullrobin.common.learners.registry import REGISTRY, Learner
assert all(Learner(name).traits.fitter for name in REGISTRY) and "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-P", "-c", script], check=True)

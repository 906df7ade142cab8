import pytest

from fullrobin.common.errors import InputError
from fullrobin.worker.allowlist import objection_to, parse_allowed


@pytest.mark.parametrize(
    ("learner", "is_allowed"),
    [
        ("mlp", True),
        ("mine:Model", True),
        ("mine.inner:Model", True),
        ("other:Model", True),
        ("other:Another", False),
        ("mine_too:Model", False),
        ("mine.__main__:Model", False),
        ("json:loads", False),
        ("", False),
    ],
)
def test_only_named_modules_are_allowed(learner, is_allowed):
    assert (objection_to(learner, None, parse_allowed(["mine, other:Model", ""])) is None) == is_allowed


@pytest.mark.parametrize("typed", ["*", "mine.py", "./mine", "mine:"])
def test_allow_takes_module_names_only(typed):
    with pytest.raises(InputError, match="--allow takes a module"):
        parse_allowed([typed])

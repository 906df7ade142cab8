"""What counts as the same code."""

import importlib
import sys
from importlib.metadata import version

import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import fullrobin
from fullrobin.common.errors import InputError
from fullrobin.common.learners.python.fingerprint import CodeDiffers, Fingerprint
from fullrobin.common.learners.registry import Learner

from support.learners import Line
from support.sites import sites

OWN = {
    "ours/__init__.py": "",
    "ours/model.py": "import os\nfrom . import near\nfrom .deep.inner import X\ndef f():\n    import lazy\n",
    "ours/near.py": "try:\n    import optional\nexcept ImportError:\n    import numpy.linalg\n",
    "ours/deep/inner.py": "from ..far import *\nfrom .. import model\n",
    "ours/far.py": "if __name__ == '__main__':\n    import unused, sklearn\n",
    "lazy.py": "this is no Python\n",
}


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files into a site-packages of the test's own."""
    root = tmp_path / "site-packages"

    def write(files):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(text.encode())

    write({**OWN, "unused.py": "", "ours/unused.py": ""})
    monkeypatch.syspath_prepend(root)
    yield write
    for name in ("mine", "optional"):
        sys.modules.pop(name, None)


def installed(release, source="", **more):
    about = {"METADATA": f"Name: Optional_Lib\nVersion: {release}\n", "RECORD": "optional.py,,\n", **more}
    return {"optional.py": source} | {f"optional_lib.dist-info/{name}": text for name, text in about.items()}


def ours():
    return Fingerprint.of(Learner("ours.model:Model"))


def test_it_holds_the_files_that_are_imported_and_the_packages_that_they_import(write):
    assert ours().files.keys() == OWN.keys() and ours().packages == {"numpy": version("numpy")}
    assert "ours" not in sys.modules


def test_line_endings_do_not_count(write):
    before = ours()
    write({name: text.replace("\n", "\r\n") for name, text in OWN.items()})
    assert ours() == before


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({}, {"ours/far.py": "X = 1"}, "ours/far.py differs"),
        ({}, {"ours/model.py": ""}, "ours/model.py differs; lazy.py is missing; .*; and 2 more"),
        ({}, installed("1.0"), "optional-lib is extra"),
        (installed("1.0"), installed("1.1"), "optional-lib is 1.1, not 1.0"),
        (
            installed("1.0", **{"direct_url.json": '{"dir_info": {}}'}),
            installed("1.0", "X = 1"),
            "optional.py differs",
        ),
    ],
)
def test_a_difference_is_named(write, before, after, words):
    write(before)
    expected = ours()
    expected.check()
    write(after)
    with pytest.raises(CodeDiffers, match=f"^{words}$"):
        expected.check()


def test_an_estimator_counts_by_all_that_it_holds():
    class Local(Line):
        pass

    found = Fingerprint.of(Learner.of(make_pipeline(Ridge(), Local())))
    assert "support/learners.py" in found.files and found.packages["scikit-learn"] == version("scikit-learn")


@pytest.mark.parametrize("given_as", ["name", "object"])
def test_a_run_does_not_resume_with_another_version_of_a_package(write, tmp_path, given_as):
    write(
        {
            "mine.py": "import optional\nfrom support.learners import Line\nclass Mine(Line): ...\n",
            **installed("1.0"),
        }
    )
    learner = "mine:Mine" if given_as == "name" else importlib.import_module("mine").Mine()
    job = {"learner": learner, "threads": 1, "out": tmp_path / "out"}
    fullrobin.round_robin(*sites(2), **job)
    write(installed("2.0"))
    with pytest.raises(InputError, match=r"the learner's code changed \(optional-lib is 2.0, not 1.0\)"):
        fullrobin.round_robin(*sites(2), **job)

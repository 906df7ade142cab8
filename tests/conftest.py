import os
from pathlib import Path

import pytest

from support.workers import Lab

# Tests start the command hundreds of times, and each start would compile all its modules again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real tables, which are not ours to ship."""
    if "FULLROBIN_DATA" not in os.environ:
        pytest.skip("FULLROBIN_DATA is not set")
    return Path(os.environ["FULLROBIN_DATA"]).resolve()


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as lab:
        yield lab


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip means that something was not installed. Only namespaces are beyond installing."""
    report = yield
    if report.skipped and os.environ.get("FULLROBIN_NO_SKIPS") and "namespace" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report

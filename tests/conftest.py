import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real tables, which are not ours to ship."""
    if "FULLROBIN_DATA" not in os.environ:
        pytest.skip("FULLROBIN_DATA is not set")
    return Path(os.environ["FULLROBIN_DATA"]).resolve()

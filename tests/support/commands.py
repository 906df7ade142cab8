"""Running the installed command as a user does."""

import os
import subprocess
import sys
from pathlib import Path

COMMAND = [sys.executable, "-P", "-m", "fullrobin"]


def environment(**extra):
    """Ours, with `support.learners` importable."""
    return {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1]), **extra}


def fullrobin(*arguments, cwd=None, **env):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=environment(**env),
        capture_output=True,
        encoding="utf-8",
        timeout=170,
    )

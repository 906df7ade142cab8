"""Choosing how to show progress."""

import sys

from fullrobin.coordinator.engine.progress import Unwatched, Watcher
from fullrobin.views.live.progress import LineWatcher
from fullrobin.views.terminal import is_terminal

PATIENCE_SECONDS = 3.0
"""A quicker call leaves a notebook's cell clean."""


def make_watcher() -> Watcher:
    """The live view if stderr is a terminal, and otherwise plain lines."""
    if not is_terminal(sys.stderr):
        return LineWatcher()
    from fullrobin.views.live.screen import LiveWatcher  # Only a terminal pays for importing rich.

    return LiveWatcher()


def watcher_for(progress: bool | None) -> Watcher:
    """For a call from Python. Unless it is asked for, progress is shown only to someone who is watching."""
    if progress or (progress is None and is_terminal(sys.stderr)):
        return make_watcher()
    is_notebook = hasattr(getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)(), "kernel")
    return LineWatcher(PATIENCE_SECONDS) if progress is None and is_notebook else Unwatched()

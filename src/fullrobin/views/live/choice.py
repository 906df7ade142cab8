"""Choosing how to show progress."""

import sys

from fullrobin.coordinator.engine.progress import Watcher
from fullrobin.views.live.progress import LineWatcher
from fullrobin.views.terminal import is_terminal


def make_watcher() -> Watcher:
    """The live view if stderr is a terminal, and otherwise plain lines."""
    if not is_terminal(sys.stderr):
        return LineWatcher()
    from fullrobin.views.live.screen import LiveWatcher  # Only a terminal pays for importing rich.

    return LiveWatcher()

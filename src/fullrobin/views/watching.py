"""Choosing how to show a run's progress."""

from fullrobin.coordinator.progress import Watcher
from fullrobin.views.progress_lines import LineWatcher


def make_watcher() -> Watcher:
    """The live view if stderr is a terminal, and otherwise plain lines."""
    return LineWatcher()

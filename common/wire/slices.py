"""How many tasks a worker hands to a thread at once, and so reports at once. Both ends need to know."""

from fullrobin.common.learners.pool import Pace

SHORT_SECONDS = 0.05
LONG_SECONDS = 0.45
ENOUGH_GRAINS = 8


def slice_size(pace: Pace, grain: int) -> int:
    """Short, so that outcomes come soon, but longer if too few tasks would share the cost of a message."""
    return max(
        pace.tasks_in(SHORT_SECONDS, grain), min(pace.tasks_in(LONG_SECONDS, grain), ENOUGH_GRAINS * grain)
    )

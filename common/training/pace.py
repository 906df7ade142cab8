"""How long tasks take, and so how many to hand over at once."""

from dataclasses import dataclass

MOST_AT_ONCE = 8192


@dataclass
class Pace:
    """A running mean of one thread's seconds per task, which forgets old measurements."""

    seconds: float = 0.0
    tasks: float = 0.0

    def record(self, tasks: int, seconds: float) -> None:
        self.seconds = 0.8 * self.seconds + seconds
        self.tasks = 0.8 * self.tasks + tasks

    @property
    def per_task(self) -> float | None:
        return self.seconds / self.tasks if self.tasks else None

    def tasks_in(self, seconds: float, grain: int = 1) -> int:
        """How many tasks fill about that long: a whole number of grains, and at least one."""
        fitting = seconds * self.tasks / max(self.seconds, 1e-9)
        # A few quick tasks say little about the rest, so sizes grow by steps.
        return max(int(min(fitting, 8 * self.tasks, MOST_AT_ONCE)) // grain, 1) * grain

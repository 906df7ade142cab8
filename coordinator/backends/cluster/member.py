"""What a coordinator knows of one trainer."""

from dataclasses import dataclass, field
from enum import Enum, auto

from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.common.learners.pool import Pace
from fullrobin.common.wire.messages import MAX_HELD
from fullrobin.common.wire.slices import slice_size
from fullrobin.coordinator.backends.base import Health, WorkerStatus
from fullrobin.coordinator.backends.cluster.troubles import Trouble


class Stage(Enum):
    DIALLING = auto()
    LOADING = auto()
    READY = auto()


@dataclass(eq=False)
class Member:
    endpoint: str
    name: str
    """As the user would recognise it."""
    grain: int
    heard: float
    """When it last spoke, or was last dialled afresh."""
    stage: Stage = Stage.DIALLING
    trouble: Trouble | None = None
    is_alias: bool = False
    """Whether it turned out to be a second address of another member."""
    boot: int | None = None
    refusing_boot: int | None = None
    threads: int = 0
    next_beat: float = 0.0
    serial: int = 0
    """Of its latest report."""
    awaited: int = 0
    """The serial of the latest chunk, which must be answered before the next goes."""

    held: Tasks = field(default_factory=lambda: NO_TASKS)
    """Roughly in the order of its training."""
    unconfirmed: list[tuple[int, Tasks]] = field(default_factory=list)
    """Batches, by serial, that were sent after its latest heartbeat was written."""
    pace: Pace = field(default_factory=Pace)
    slice: int = 1
    """How many tasks one of its threads takes at a time."""
    progressed: float = 0.0
    """When it last finished something, or was given something to start on."""
    hints: list[float] = field(default_factory=list)
    """When it was told to steal, since then."""
    stalled: bool = False

    has_succeeded: bool = False
    has_failed: bool = False
    is_benched: bool = False
    """Whether it gets no work until it is known if its failures are its own fault."""

    trained: int = 0
    stolen: int = 0
    flagged: int = 0

    def record(self, tasks: int, seconds: float, now: float) -> None:
        self.pace.record(tasks, seconds)
        self.slice = slice_size(self.pace, self.grain)
        self.progress(now)

    def progress(self, now: float) -> None:
        self.progressed, self.hints, self.stalled = now, [], False

    @property
    def window(self) -> int:
        """How many tasks it should hold: enough to go on with while more are on their way."""
        slices = 6 if 0 < self.slice * (self.pace.per_task or 0) < 0.1 else 3
        return min(self.threads * slices * max(self.slice, self.grain), MAX_HELD)

    @property
    def is_idle(self) -> bool:
        """Whether a thread of its is waiting for work."""
        return len(self.held) < self.threads and not self.is_benched

    @property
    def is_fit(self) -> bool:
        return not self.stalled and not self.is_benched

    @property
    def unstarted(self) -> Tasks:
        """A guess, since heartbeats are too rare to say."""
        started = min(self.threads * self.slice, len(self.held) // 2)
        return self.held[max(started, self.threads * self.grain) :]

    def status(self) -> WorkerStatus:
        working = self.stage is Stage.READY and len(self.held) and not self.stalled
        rate = self.threads / self.pace.per_task if working and self.pace.per_task else 0.0
        note = self.trouble.note if self.trouble else ""
        return WorkerStatus(
            self.name, self._health(), self.threads, self.trained, self.stolen, self.flagged, rate, note
        )

    def _health(self) -> Health:
        if self.stage is Stage.DIALLING:
            return self.trouble.health if self.trouble else "connecting"
        if self.stalled:
            return "stalled"
        return "loading" if self.stage is Stage.LOADING else "working" if len(self.held) else "idle"

"""What a worker knows of one coordinator's run, and the workloads that it keeps between runs."""

from dataclasses import dataclass, field

from fullrobin.worker.backlog import Backlog

SHELF_SECONDS = 600.0
SHELF_SIZE = 2


@dataclass(eq=False)
class Run:
    number: int
    slot: int
    digest: str
    size: int
    route: bytes
    expires: float
    """When to drop it, unless its coordinator speaks first."""
    echo: int = 0
    arriving: bytearray = field(default_factory=bytearray)
    blob: bytes | None = None
    """The packed workload, once it is whole."""
    backlog: Backlog | None = None
    """Once it is loaded."""
    peers: set[str] = field(default_factory=set)
    """Those that it has dialled to steal from."""
    stolen: int = 0
    """Since the last heartbeat."""
    trained: int = 0
    served: float = 0.0
    """Seconds of training, on a scale that all runs share, so that they can take turns."""


class Shelf:
    """The workloads of the last few runs, so that a run that resumes or reconnects sends nothing again."""

    def __init__(self) -> None:
        self.blobs: dict[str, tuple[bytes, float]] = {}

    def put(self, digest: str, blob: bytes, now: float) -> None:
        self.blobs.pop(digest, None)
        self.blobs[digest] = (blob, now)
        self.blobs = dict(list(self.blobs.items())[-SHELF_SIZE:])

    def get(self, digest: str) -> bytes | None:
        return self.blobs[digest][0] if digest in self.blobs else None

    def tidy(self, now: float) -> None:
        self.blobs = {digest: kept for digest, kept in self.blobs.items() if now - kept[1] < SHELF_SECONDS}

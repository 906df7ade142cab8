"""Why a worker is not working. Each note is its cause, then what to do about it."""

from dataclasses import dataclass

from fullrobin.common import VERSION
from fullrobin.common.errors import Malformed
from fullrobin.common.learners.registry import KERNEL_VERSION
from fullrobin.common.text import printable
from fullrobin.common.wire.addresses import is_loopback, parse_address
from fullrobin.common.wire.lookup import NoneAnnounced
from fullrobin.common.wire.messages import About, OtherProtocol
from fullrobin.common.wire.sockets import Break
from fullrobin.coordinator.backends.base import Health

_SAME_RELEASE = f"Install the same version of fullrobin on every machine: this one has {VERSION}."


@dataclass(frozen=True)
class WorkerError:
    health: Health
    note: str

    @property
    def cause(self) -> str:
        return self.note.partition(". ")[0].removesuffix(".")


NO_ANSWER = WorkerError(
    "connecting",
    "it does not answer. Check that the machine is on, that its firewall lets this port through, "
    "and that the port is a fullrobin worker's.",
)
UNREACHABLE = WorkerError(
    "connecting",
    "it cannot be reached. Check its address, that it is on and on this network, and its firewall.",
)
WENT_SILENT = WorkerError("silent", "it has gone silent.")
DISCONNECTED = WorkerError("silent", "its connection ended.")
FORGOT = WorkerError("silent", "it has restarted, or had given up waiting for this run.")
BUSY = WorkerError("stalled", "another run has all its threads.")
LEFT = WorkerError("left", "it has left.")
OTHER_KEY = WorkerError(
    "refused",
    "the keys differ, or this is no fullrobin worker. Copy one key file to every machine, and restart the "
    "worker. `fullrobin worker` and `fullrobin status` each print their key's fingerprint.",
)


def of_break(endpoint: str, why: Break) -> WorkerError:
    if why is Break.CLOSED_PORT:
        start = "fullrobin worker --listen"
        advice = (
            f"Start one with `{start} {endpoint}`."
            if is_loopback(endpoint)
            else "A worker listens only on loopback unless it is told otherwise, so start it there with "
            f"`{start} 0.0.0.0:{parse_address(endpoint).port}`, and let that port through the firewall."
        )
        return WorkerError("connecting", f"no worker is listening there. {advice}")
    return {Break.UNREACHABLE: UNREACHABLE, Break.HANDSHAKE: OTHER_KEY}.get(why, DISCONNECTED)


def of_lookup(error: OSError) -> WorkerError:
    if isinstance(error, NoneAnnounced):
        return WorkerError("connecting", str(error.strerror))
    return WorkerError("connecting", f"its name cannot be found ({error.strerror}). Check the spelling.")


def of_malformed(error: Malformed) -> WorkerError:
    if isinstance(error, OtherProtocol):
        return refused(f"it is another version: {error}. {_SAME_RELEASE}")
    return refused(f"it sent a malformed message: {error}. {_SAME_RELEASE}")


def of_objection(reason: str) -> WorkerError:
    return refused(f"{reason}. {_SAME_RELEASE}")


def of_kernel(about: About) -> WorkerError | None:
    if about.kernel == KERNEL_VERSION:
        return None
    return refused(
        f"its kernel is version {about.kernel}, not {KERNEL_VERSION}, so its results would differ. "
        f"It has fullrobin {about.release}. {_SAME_RELEASE}"
    )


def of_failure(reason: str, seconds: float) -> WorkerError:
    return WorkerError(
        "resting",
        f"a training failed there, though not elsewhere. It gets no work for {seconds:,.0f} s, or until it "
        f"is restarted. It said: {printable(reason)}",
    )


def refused(reason: str) -> WorkerError:
    return WorkerError("refused", printable(reason))

"""What to move when some trainers have run dry and others have not. These functions only choose."""

from collections.abc import Iterator

from fullrobin.common.arrays import Tasks
from fullrobin.common.wire.addresses import is_loopback
from fullrobin.coordinator.backends.cluster.ledger import Ledger
from fullrobin.coordinator.backends.cluster.member import Member

HINT_SECONDS = 0.25
"""How long a steal may take before something else is tried."""
RELAY_SECONDS = 1.0
"""A worker that is still idle after this long cannot reach its peers."""
LEAST_LATENESS = 0.1
HICCUP_SECONDS = 0.25
"""A delay that any machine may have."""
UNKNOWN_LATENESS = 10.0


def victims_for(idle: list[Member], ready: list[Member], now: float) -> Iterator[tuple[Member, Member]]:
    """Pairs of a thief and the peer that it should steal from, the longest queues first."""
    victims = sorted((member for member in ready if len(member.unstarted)), key=_backlog_seconds)
    spare = {victim: len(victim.unstarted) for victim in victims}
    for thief in idle:
        if not victims or (thief.hints and now - thief.hints[-1] < HINT_SECONDS):
            continue
        victim = victims[-1]
        if _least_seconds(thief) < max(_backlog_seconds(victim), now - victim.progressed):
            victims.pop()
            spare[victim] //= 2
            if spare[victim]:
                victims.insert(0, victim)
            yield thief, victim


def must_relay(thief: Member, victim: Member, now: float) -> bool:
    """Whether tasks have to go between the two by way of the coordinator."""
    means_itself = is_loopback(victim.endpoint) and not is_loopback(thief.endpoint)
    return means_itself or (bool(thief.hints) and now - thief.hints[0] > RELAY_SECONDS)


def is_stealing(member: Member, now: float) -> bool:
    """A steal wastes no work, so it gets its chance before anything is copied."""
    return bool(member.hints) and now - member.hints[0] < HINT_SECONDS


def copies_for(
    takers: list[Member], holders: list[Member], ledger: Ledger, now: float
) -> Iterator[tuple[Member, Tasks]]:
    """Overdue tasks, each with another worker to try it. The caller gives them out as it goes."""
    late = [holder for holder in holders if len(holder.held) and now - holder.progressed > LEAST_LATENESS]
    if not late or not takers:
        return
    takers = sorted(takers, key=lambda taker: _least_seconds(taker) or UNKNOWN_LATENESS, reverse=True)
    timed = [holder for holder in holders if holder.pace.per_task]
    usual_patience = min(map(_patience, timed), default=UNKNOWN_LATENESS)
    for holder in sorted(late, key=lambda holder: holder.progressed):
        for taker in reversed(takers):
            patience = _patience(taker) if taker.pace.per_task else usual_patience
            if 0 < 4 * _least_seconds(taker) < _least_seconds(holder):
                patience = LEAST_LATENESS  # It is known to be slow, so there is nothing to wait for.
            if now - holder.progressed < patience:
                break
            tasks = ledger.still_open(holder.held)
            # Each further copy waits four times as long, or one long training would spread everywhere.
            copies = ledger.holders[tasks].clip(max=30) - 1
            tasks = tasks[patience * 4.0**copies <= now - holder.progressed]
            if not len(tasks):
                break
            if len(tasks := ledger.divide(tasks, taker.held)[1]):
                takers.remove(taker)
                yield taker, tasks[: taker.window]
                break


def _patience(member: Member) -> float:
    """How long it would take itself for a slice and two trainings more. Whoever takes longer is late."""
    return max((member.slice + 2 * member.grain) * (member.pace.per_task or 0.0), HICCUP_SECONDS)


def _least_seconds(member: Member) -> float:
    """The least time in which it can finish anything, or 0 if that is not known yet."""
    return (member.pace.per_task or 0.0) * member.grain


def _backlog_seconds(member: Member) -> float:
    # One that has finished nothing yet may be very slow.
    return len(member.held) * (member.pace.per_task or UNKNOWN_LATENESS) / member.threads

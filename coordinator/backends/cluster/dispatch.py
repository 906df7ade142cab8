"""Giving tasks to workers: from the queue while there is one, and then from one another."""

import math
from collections.abc import Iterator

import numpy as np

from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.common.wire.addresses import is_loopback
from fullrobin.common.wire.messages import Batch, Cancel, Drop, Hint
from fullrobin.coordinator.backends.cluster.ledger import Ledger
from fullrobin.coordinator.backends.cluster.roster import Member, Roster


class Dispatch:
    def __init__(self, ledger: Ledger, roster: Roster) -> None:
        self._ledger, self._order = ledger, roster.order

    def share_out(self, ready: list[Member], now: float) -> None:
        """Fill the emptiest first, and all to one level, so that a small round is spread over everyone."""
        if self._ledger.queue and ready:
            tasks = sum(map(len, self._ledger.queue)) + sum(len(member.held) for member in ready)
            level = tasks / sum(member.threads for member in ready)
            for member in sorted(ready, key=lambda member: len(member.held) / member.threads):
                self.top_up(member, min(math.ceil(level * member.threads), member.window), now)

    def top_up(self, member: Member, level: int, now: float) -> None:
        wanted = level - len(member.held)
        is_worth_a_message = member.is_idle or (wanted >= level // 4 and member.is_fit)
        if is_worth_a_message and len(tasks := self._ledger.take(wanted)):
            self._give(member, tasks, now)

    def even_out(self, ready: list[Member], here: Member, now: float) -> None:
        if idle := [member for member in ready if member.is_idle]:
            for thief, victim in victims_for(idle, ready, now):
                self._arrange_steal(thief, victim, now)
            takers = [member for member in idle if member.is_idle and not is_stealing(member, now)]
            self._copy_overdue(takers, [*ready, here], now)
        # These do not wait for somebody to be idle, since a round may be waiting for them.
        if stalled := [member for member in ready if member.stalled]:
            self._copy_overdue([member for member in ready if member.is_fit], stalled, now)

    def copy(self, member: Member, tasks: Tasks, now: float) -> None:
        """Give it these, whoever else may hold them."""
        if len(tasks := self._ledger.divide(tasks, member.held)[1]):
            self._ledger.hold(tasks)
            self._give(member, tasks, now)

    def call_off(self, member: Member, ready: list[Member], began_by: float) -> None:
        """Free its threads of old slices that are finished elsewhere, or that another worker is stuck in too.

        A task that is stuck on two machines probably hangs. The first keeps trying, as does the coordinator.
        """
        for tasks, began in member.slow:
            if began < began_by:
                earlier = (
                    some
                    for other in ready
                    for some, since in other.slow
                    if other is not member and since <= began
                )
                stuck, rest = self._ledger.divide(
                    self._ledger.still_open(tasks), np.concatenate([NO_TASKS, *earlier])
                )
                self._ledger.refer(stuck)
                if len(stuck) or not len(rest):
                    self._order(member, Cancel, stuck if len(stuck) else tasks)

    def _arrange_steal(self, thief: Member, victim: Member, now: float) -> None:
        thief.hints.append(now)
        if not must_relay(thief, victim, now):
            self._order(thief, Hint, victim.endpoint, victim.boot)
            return
        spare = self._ledger.divide(self._ledger.still_open(victim.unstarted), thief.held)[1]
        spare = spare[self._ledger.holders[spare] < MOST_AT_IT]  # They may have started after all.
        if len(spare := spare[len(spare) // 2 :][: thief.window]):
            self._order(victim, Drop, spare)
            self.copy(thief, spare, now)

    def _copy_overdue(self, takers: list[Member], holders: list[Member], now: float) -> None:
        for taker, tasks in copies_for(takers, holders, self._ledger, now):
            self.copy(taker, tasks, now)

    def _give(self, member: Member, tasks: Tasks, now: float) -> None:
        if member.is_idle or not len(member.held):
            member.progress(now)
        member.held = np.concatenate([member.held, tasks])
        member.unconfirmed.append((self._order(member, Batch, tasks), tasks))


HINT_SECONDS = 0.25
"""How long a steal may take before something else is tried."""
RELAY_SECONDS = 1.0
"""A worker that is still idle after this long cannot reach its peers."""
LEAST_LATENESS = 0.1
HICCUP_SECONDS = 0.25
"""A delay that any machine may have."""
UNKNOWN_LATENESS = 10.0
MOST_AT_IT = 2
"""How many trainers may be at one task, or one that hangs would come to hold them all."""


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
    # What is only queued behind a stalled training is not being tried there.
    queued = np.sort(np.concatenate([NO_TASKS, *(holder.queued for holder in holders if holder.stalled)]))
    for holder in sorted(late, key=lambda holder: holder.progressed):
        for taker in reversed(takers):
            patience = _patience(taker) if taker.pace.per_task else usual_patience
            if 0 < 4 * _least_seconds(taker) < _least_seconds(holder):
                patience = LEAST_LATENESS  # It is known to be slow, so there is nothing to wait for.
            if now - holder.progressed < patience:
                break
            tasks = ledger.still_open(holder.held)
            at_it = ledger.holders[tasks] - (queued.searchsorted(tasks, "right") - queued.searchsorted(tasks))
            tasks = tasks[(at_it < MOST_AT_IT) & ~ledger.reserved[tasks]]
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

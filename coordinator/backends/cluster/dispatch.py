"""Giving tasks to workers: from the queue while there is one, and then from one another."""

import math

import numpy as np

from fullrobin.common.arrays import Tasks
from fullrobin.common.wire.messages import Batch, Drop, Hint
from fullrobin.coordinator.backends.cluster import balance
from fullrobin.coordinator.backends.cluster.ledger import Ledger
from fullrobin.coordinator.backends.cluster.member import Member
from fullrobin.coordinator.backends.cluster.roster import Roster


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
            for thief, victim in balance.victims_for(idle, ready, now):
                self._arrange_steal(thief, victim, now)
            takers = [member for member in idle if member.is_idle and not balance.is_stealing(member, now)]
            self._copy_overdue(takers, [*ready, here], now)
        # These do not wait for somebody to be idle, since a round may be waiting for them.
        if stalled := [member for member in ready if member.stalled]:
            self._copy_overdue([member for member in ready if member.is_fit], stalled, now)

    def copy(self, member: Member, tasks: Tasks, now: float) -> None:
        """Give it these, whoever else may hold them."""
        if len(tasks := self._ledger.divide(tasks, member.held)[1]):
            self._ledger.hold(tasks)
            self._give(member, tasks, now)

    def _arrange_steal(self, thief: Member, victim: Member, now: float) -> None:
        thief.hints.append(now)
        if not balance.must_relay(thief, victim, now):
            self._order(thief, Hint, victim.endpoint, victim.boot)
            return
        spare = self._ledger.divide(self._ledger.still_open(victim.unstarted), thief.held)[1]
        if len(spare := spare[len(spare) // 2 :][: thief.window]):
            self._order(victim, Drop, spare)
            self.copy(thief, spare, now)

    def _copy_overdue(self, takers: list[Member], holders: list[Member], now: float) -> None:
        for taker, tasks in balance.copies_for(takers, holders, self._ledger, now):
            self.copy(taker, tasks, now)

    def _give(self, member: Member, tasks: Tasks, now: float) -> None:
        if member.is_idle:
            member.progress(now)
        member.held = np.concatenate([member.held, tasks])
        member.unconfirmed.append((self._order(member, Batch, tasks), tasks))

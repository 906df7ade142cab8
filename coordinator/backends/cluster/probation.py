"""Whether to believe a failure from a worker that has never succeeded.

A machine that lacks a file or has an old library fails everything, and faster than the others can train. Left
alone, it would mark most of a run as failed. So it is first given a task that has succeeded elsewhere.
"""

from collections.abc import Iterator

import numpy as np

from fullrobin.common.outcomes import Outcomes
from fullrobin.coordinator.backends.cluster import troubles
from fullrobin.coordinator.backends.cluster.dispatch import Dispatch
from fullrobin.coordinator.backends.cluster.member import Member, Stage
from fullrobin.coordinator.backends.cluster.roster import Roster

MOST_DOUBTS = 8


class Probation:
    def __init__(self, roster: Roster, dispatch: Dispatch) -> None:
        self._roster, self._dispatch = roster, dispatch
        self._doubted: dict[Member, list[Outcomes]] = {}
        self._sound_task: int | None = None

    def admits(self, member: Member, outcomes: Outcomes, now: float) -> bool:
        """If not, the outcomes are kept for `review`, and their tasks stay open."""
        if not member.has_succeeded and len(outcomes.failures) < len(outcomes):
            member.has_succeeded = True
            if self._sound_task is None:
                self._sound_task = min(set(outcomes.tasks.tolist()) - set(outcomes.failures))
        if member.has_succeeded or member.stage is not Stage.READY:
            return member.has_succeeded
        member.has_failed = True
        if self._sound_task in outcomes.failures:
            self._roster.refuse(member, troubles.of_failure(outcomes.failures[self._sound_task]), now)
        else:
            self._doubted.setdefault(member, []).append(outcomes)
            member.is_benched = sum(map(len, self._doubted[member])) >= MOST_DOUBTS
        return False

    def review(self, trainers: list[Member], now: float) -> Iterator[tuple[Member, Outcomes]]:
        """The failures that turn out to be their tasks' own."""
        for member in list(self._doubted):
            if member.stage is Stage.READY and not member.has_succeeded:
                if self._sound_task is not None:
                    # Only to a free thread: from a queue, peers would steal it again and again.
                    if len(member.held) < member.threads:
                        self._dispatch.copy(member, np.array([self._sound_task]), now)
                    continue
                if any(len(other.held) and not other.has_failed for other in trainers):
                    continue  # That one may yet succeed.
            failures, member.is_benched = self._doubted.pop(member), False
            if member.stage is Stage.READY:
                yield from ((member, outcomes) for outcomes in failures)

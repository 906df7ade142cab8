"""Whether workers are making progress, and whether their failures are to be believed."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from fullrobin.common.outcomes import Outcomes
from fullrobin.coordinator.backends.cluster import worker_errors
from fullrobin.coordinator.backends.cluster.dispatch import Dispatch
from fullrobin.coordinator.backends.cluster.roster import (
    SILENCE_SECONDS,
    Instruction,
    Member,
    Notice,
    Roster,
    Stage,
)

WAIT_FOR_DIALLING = 1.5
WAIT_FOR_LOADING = 5.0
"""How long those that are ready wait for the others, so that all start together."""
EXPLAIN_WAIT_SECONDS = 3.0
STALL_SECONDS = 5.0
HOPELESS_SECONDS = 60.0
"""A stalled worker is waited for at least this long, since it may only be in a long training."""

_WAITING = "Waiting for workers to answer and load the run. A worker's first run compiles its learner."


class Liveness:
    """When a run starts, and when the coordinator has to train in its workers' place."""

    def __init__(self, roster: Roster, instruct: Callable[[Instruction], None], now: float) -> None:
        self.started = False
        self.falling_back = False
        """Whether no worker answers."""
        self.longest_slice = 0.0
        self._roster, self._instruct, self._began = roster, instruct, now
        self._explained_wait = False

    def tick(self, now: float) -> None:
        members = [member for member in self._roster.members.values() if not member.is_alias]
        for member in members:
            self._watch_for_stall(member, now)
        self.started = self.started or self._may_start(members, now)
        if not self.started and not self._explained_wait and now > self._began + EXPLAIN_WAIT_SECONDS:
            self._explained_wait = True
            self._instruct(Notice(_WAITING))
        falling_back = self.started and not any(self._answers(member, now) for member in members)
        if falling_back and not self.falling_back:
            self._instruct(Notice(f"{self.excuse()} This machine is training until a worker joins."))
        self.falling_back = falling_back

    def excuse(self) -> str:
        members = [member for member in self._roster.members.values() if not member.is_alias]
        if any(member.stage is not Stage.DIALLING for member in members):
            return "No worker is making progress."
        found = [*(member.error for member in members), *self._roster.unfound.values()]
        refusals = Counter(error for error in found if error and error.health == "refused")
        if not refusals:
            return "No worker answers."
        who = "Every worker was" if refusals.total() == len(found) else "Every worker that answers was"
        return f"{who} refused: {refusals.most_common(1)[0][0].cause}."

    def _may_start(self, members: list[Member], now: float) -> bool:
        undecided = [member for member in members if member.stage is Stage.DIALLING and not member.error]
        unfound = [name for name, error in self._roster.unfound.items() if error is None]
        loading = any(member.stage is Stage.LOADING and not member.stalled for member in members)
        joined = [member.progressed for member in members if member.stage is Stage.READY]
        if joined:
            wait = WAIT_FOR_LOADING if loading else WAIT_FOR_DIALLING if undecided or unfound else 0.0
            if now < max(joined) + wait:
                return False
        elif loading or ((undecided or unfound) and now < self._began + SILENCE_SECONDS):
            return False
        for member in undecided:
            self._roster.lose(member, worker_errors.NO_ANSWER, now)
        for name in unfound:
            self._roster.not_found(name, worker_errors.of_lookup(TimeoutError(0, "the lookup is slow")))
        return True

    def _watch_for_stall(self, member: Member, now: float) -> None:
        waited, was_stalled = now - member.progressed, member.stalled
        if member.stage is Stage.READY:
            # Until something has finished, nobody knows how long a training should take.
            is_known = self.longest_slice > 0 and len(member.held) > 0
            member.stalled = is_known and waited > max(STALL_SECONDS, 4 * self.longest_slice)
        else:
            member.stalled = member.stage is Stage.LOADING and waited > HOPELESS_SECONDS
        if member.stalled and not was_stalled:
            # It may be frozen as well: a stall shows sooner than silence does.
            self._instruct(Notice(f"Worker {member.name} has finished nothing for {waited:.0f} s."))

    def _answers(self, member: Member, now: float) -> bool:
        if member.stage is Stage.READY and member.stalled:
            return now - member.progressed < max(HOPELESS_SECONDS, 20 * self.longest_slice)
        return member.stage is not Stage.DIALLING and not member.stalled


MOST_DOUBTS = 8


class Probation:
    """A machine that lacks a file fails everything, and faster than the others can train.

    So one that has never succeeded is first given a task that has succeeded elsewhere.
    """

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
            self._roster.refuse(member, worker_errors.of_failure(outcomes.failures[self._sound_task]), now)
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

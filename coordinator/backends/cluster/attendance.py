"""When a run starts, and when the coordinator has to train in its workers' place."""

from collections import Counter
from collections.abc import Callable

from fullrobin.coordinator.backends.cluster import troubles
from fullrobin.coordinator.backends.cluster.instructions import Instruction, Notice
from fullrobin.coordinator.backends.cluster.member import Member, Stage
from fullrobin.coordinator.backends.cluster.roster import SILENCE_SECONDS, Roster

WAIT_FOR_DIALLING = 1.5
WAIT_FOR_LOADING = 5.0
"""How long those that are ready wait for the others, so that all start together."""
EXPLAIN_WAIT_SECONDS = 3.0
STALL_SECONDS = 5.0
HOPELESS_SECONDS = 60.0
"""A stalled worker is waited for at least this long, since it may only be in a long training."""

_WAITING = "Waiting for workers to answer and load the run. A worker's first run compiles its learner."


class Attendance:
    def __init__(self, roster: Roster, instruct: Callable[[Instruction], None], now: float) -> None:
        self.started = False
        self.deserted = False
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
        deserted = self.started and not any(self._answers(member, now) for member in members)
        if deserted and not self.deserted:
            self._instruct(Notice(f"{self.excuse()} This machine is training until a worker joins."))
        self.deserted = deserted

    def excuse(self) -> str:
        members = [member for member in self._roster.members.values() if not member.is_alias]
        if any(member.stage is not Stage.DIALLING for member in members):
            return "No worker is making progress."
        found = [*(member.trouble for member in members), *self._roster.unfound.values()]
        refusals = Counter(trouble for trouble in found if trouble and trouble.health == "refused")
        if not refusals:
            return "No worker answers."
        who = "Every worker was" if refusals.total() == len(found) else "Every worker that answers was"
        return f"{who} refused: {refusals.most_common(1)[0][0].cause}."

    def _may_start(self, members: list[Member], now: float) -> bool:
        undecided = [member for member in members if member.stage is Stage.DIALLING and not member.trouble]
        unfound = [name for name, trouble in self._roster.unfound.items() if trouble is None]
        loading = any(member.stage is Stage.LOADING and not member.stalled for member in members)
        joined = [member.progressed for member in members if member.stage is Stage.READY]
        if joined:
            wait = WAIT_FOR_LOADING if loading else WAIT_FOR_DIALLING if undecided or unfound else 0.0
            if now < max(joined) + wait:
                return False
        elif loading or ((undecided or unfound) and now < self._began + SILENCE_SECONDS):
            return False
        for member in undecided:
            self._roster.lose(member, troubles.NO_ANSWER, now)
        for name in unfound:
            self._roster.not_found(name, troubles.of_lookup(TimeoutError(0, "the lookup is slow")))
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

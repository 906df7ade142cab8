"""Whether workers are making progress, and whether their failures are to be believed."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fullrobin.common.outcomes import Outcomes
from fullrobin.coordinator.backends.base import UNTIMED_SECONDS
from fullrobin.coordinator.backends.cluster import worker_errors
from fullrobin.coordinator.backends.cluster.dispatch import Dispatch
from fullrobin.coordinator.backends.cluster.ledger import Ledger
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
STARVED_SECONDS = 10.0
"""How long a worker is waited for while other runs have all its threads."""
HOPELESS_SECONDS = 60.0
"""A stalled worker is waited for at least this long, since it may only be in a long training."""

_SHARING = "Other runs have all the workers' threads."
_WAITING = "Waiting for workers to answer and load the run. A worker's first run compiles its learner."


class Liveness:
    """When a run starts, and when the coordinator has to train in its workers' place."""

    def __init__(self, roster: Roster, instruct: Callable[[Instruction], None], now: float) -> None:
        self.started = False
        self.falling_back = False
        """Whether no worker answers."""
        self.longest_slice = 0.0
        self._roster, self._instruct, self._began = roster, instruct, now
        self._explained_wait = self._explained_sharing = False

    @property
    def patience(self) -> float:
        """Until something has finished, nobody knows how long a training should take."""
        return max(STALL_SECONDS, 4 * self.longest_slice) if self.longest_slice else UNTIMED_SECONDS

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
            excuse = self.excuse()
            if excuse != _SHARING or not self._explained_sharing:  # It recurs with each of their trainings.
                until = (
                    "a worker joins" if all(m.stage is Stage.DIALLING for m in members) else "that changes"
                )
                self._instruct(Notice(f"{excuse} This machine is training until {until}."))
            self._explained_sharing |= excuse == _SHARING
        self.falling_back = falling_back

    def excuse(self) -> str:
        members = [member for member in self._roster.members.values() if not member.is_alias]
        if joined := [member for member in members if member.stage is not Stage.DIALLING]:
            if all(member.is_starved for member in joined):
                return _SHARING
            return (
                "No worker is making progress." if self.longest_slice else "No worker has finished anything."
            )
        if any(member.error and member.error.health == "resting" for member in members):
            return "Every worker that answers has been failing."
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
            patience = min(self.patience, STARVED_SECONDS) if member.is_starved else self.patience
            member.stalled = len(member.held) > 0 and waited > patience
        else:
            member.stalled = member.stage is Stage.LOADING and waited > HOPELESS_SECONDS
        if not member.stalled or was_stalled:
            return
        if member.is_starved:
            self._roster.explain(member.name, worker_errors.BUSY)
        elif self.longest_slice or member.stage is Stage.LOADING:
            # It may be frozen as well: a stall shows sooner than silence does.
            self._instruct(Notice(f"Worker {member.name} has finished nothing for {waited:.0f} s."))

    def _answers(self, member: Member, now: float) -> bool:
        if member.stage is Stage.READY and member.stalled:
            hopeless = (
                STARVED_SECONDS if member.is_starved else max(HOPELESS_SECONDS, 20 * self.longest_slice)
            )
            return now - member.progressed < hopeless
        return member.stage is not Stage.DIALLING and not member.stalled


@dataclass(frozen=True)
class _Claim:
    """One worker's word that a task fails."""

    member: Member
    boot: int | None
    rests: int
    """With the boot, it tells whether the worker has had a fresh start since."""
    reason: str
    is_doubted: bool


class Confirmation:
    """A machine that has lost a file fails everything, and faster than the others can train.

    So a worker's failure only sends the task to another worker, and from there to the coordinator. Two
    machines settle it between them only for a kind of failure that the coordinator has met, since they may
    have lost the same file share.
    """

    def __init__(self, ledger: Ledger, roster: Roster, dispatch: Dispatch) -> None:
        self._ledger, self._roster, self._dispatch = ledger, roster, dispatch
        self._claims: dict[int, list[_Claim]] = {}
        self._kinds: set[str] = set()
        self._with_workers: set[int] = set()
        """The tasks that were left for a second worker to try."""

    def tick(self, ready: list[Member]) -> None:
        if self._with_workers and not any(member.is_fit for member in ready):
            tasks, self._with_workers = sorted(self._with_workers & self._claims.keys()), set()
            self._ledger.refer(np.array(tasks, np.int64))

    def of_coordinator(self, outcomes: Outcomes, now: float) -> None:
        """All of these count."""
        self._kinds.update(map(_kind, outcomes.failures.values()))
        self._resolve(outcomes, None, now)

    def of_worker(self, member: Member, outcomes: Outcomes, is_news: bool, now: float) -> Outcomes:
        """Those that count. The tasks of the others, unless they are old news, are sent on."""
        if outcomes.failures:
            fresh = outcomes.failures.items() if is_news else ()
            claimed = [(task, why) for task, why in fresh if self._ledger.open[task]]
            unconfirmed = [task for task, why in claimed if not self._claim(member, task, why)]
            self._send_on(member, unconfirmed, now)
            confirmed = {task for task, _ in claimed}.difference(unconfirmed)
            outcomes = outcomes.select(~np.isin(outcomes.tasks, list(outcomes.failures.keys() - confirmed)))
        self._resolve(outcomes, member, now)
        return outcomes

    def _claim(self, member: Member, task: int, reason: str) -> bool:
        """Whether that confirms it."""
        claim = _Claim(member, member.boot, member.rests, reason, _kind(reason) not in self._kinds)
        member.doubts += claim.is_doubted
        claims = self._claims.setdefault(task, [])
        claims.append(claim)
        hosts = {_host(each.member) for each in claims if _kind(each.reason) in self._kinds}
        return len(hosts) > 1 and not claim.is_doubted

    def _send_on(self, member: Member, tasks: list[int], now: float) -> None:
        others = [
            other
            for other in self._roster.members.values()
            if other is not member and other.stage is Stage.READY and other.is_fit
        ]
        once = [task for task in tasks if others and len(self._claims[task]) == 1]
        self._with_workers.update(once)
        if unheld := [task for task in once if not self._ledger.holders[task]]:
            other = min(
                others, key=lambda each: (_host(each) == _host(member), len(each.held) / each.threads)
            )
            self._dispatch.copy(other, np.array(unheld, np.int64), now)
        self._ledger.refer(np.array(sorted(set(tasks).difference(once)), np.int64))

    def _resolve(self, outcomes: Outcomes, trainer: Member | None, now: float) -> None:
        refuted: dict[Member, str] = {}
        for task in outcomes.tasks.tolist() if self._claims else ():
            for claim in self._claims.pop(task, ()):
                member = claim.member
                member.doubts -= claim.is_doubted
                is_the_same = (member.boot, member.rests, member.stage) == (
                    claim.boot,
                    claim.rests,
                    Stage.READY,
                )
                if is_the_same and member is not trainer and task not in outcomes.failures:
                    refuted[member] = claim.reason
        for member, reason in refuted.items():
            self._roster.rest(member, reason, now)
            self._forget_claims_of(member)

    def _forget_claims_of(self, member: Member) -> None:
        kept = {
            task: [each for each in claims if each.member is not member]
            for task, claims in self._claims.items()
        }
        self._claims, member.doubts = {task: claims for task, claims in kept.items() if claims}, 0
        self._ledger.withdraw([task for task, claims in kept.items() if not claims])


def _kind(reason: str) -> str:
    return re.sub(r"\d+", "", reason)


def _host(member: Member) -> str:
    return member.endpoint.rpartition(":")[0]

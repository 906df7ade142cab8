"""Stand-ins for the socket loops and the training threads, with the invariants of each step."""

import math
from collections import Counter

import numpy as np

from fullrobin.common.learners.python.fingerprint import Fingerprint
from fullrobin.common.learners.trainer import OVERRUN_SECONDS
from fullrobin.common.outcomes import Outcomes, Schema
from fullrobin.common.wire.messages import MAX_REPLY_BYTES, Loot
from fullrobin.coordinator.backends.base import COORDINATOR, Delivery
from fullrobin.coordinator.backends.cluster import roster as scheduling
from fullrobin.coordinator.backends.cluster import worker_errors
from fullrobin.coordinator.backends.cluster.roster import Offer, Stage
from fullrobin.coordinator.backends.cluster.scheduler import Scheduler
from fullrobin.worker import state as working
from fullrobin.worker.state import WorkerState

from support.simulation.world import Machine

CODE = {"learner.py": "this week's"}


class Job:
    """A workload whose errors name their task and their job, so that a mix-up shows."""

    def __init__(self, name, tasks, seconds, blob=b"data", grain=1):
        self.name, self.tasks, self.seconds, self.blob, self.grain = name, tasks, seconds, blob, grain
        self.errors = np.arange(tasks) + name / 100
        self.stored = set()
        """What the driver has been given, by this coordinator or by one before it."""
        self.poison = set()
        """The tasks that fail everywhere."""
        self.hangs, self.timeout = set(), None
        """The tasks that never end anywhere, unless there is a timeout."""
        self.large = set()
        """The tasks whose outcomes no worker could send."""
        self.failures = {}
        self.trainings = 0

    @property
    def true_failures(self):
        return dict.fromkeys(self.poison, "poison") | dict.fromkeys(self.hangs, "timeout")

    def train(self, tasks, broken=False, stale=False):
        self.trainings += len(tasks)
        reasons = dict.fromkeys(tasks.tolist(), "broken") if broken else self.true_failures
        failures = {task: reasons[task] for task in tasks.tolist() if task in reasons}
        return Outcomes(tasks, {"error": self.errors[tasks] + stale}, failures)


class FakeWorker(Machine):
    def __init__(self, world, host, jobs, threads=1, slowness=1.0, tick=0.5):
        super().__init__(world, host)
        self.state = WorkerState(world.random.getrandbits(63), threads, ())
        self.jobs, self.slowness = jobs, slowness
        self.will_stall = 0
        """How many of its next slices never end."""
        self.is_broken = False
        """Whether everything fails here."""
        self.code = CODE
        self.slots, self.training, self.timeouts = {}, {}, {}
        world.listeners[host] = self
        world.after(tick * world.random.random(), self, self.keep_ticking, tick)

    def tick(self):
        self.state.tick(self.world.now)

    def arrive(self, link, message):
        if not isinstance(message, Loot):
            self.state.receive(link, message, self.world.now)
        elif link.open:
            self.world.seen["steals"] += 1
            self.state.receive_loot(message)

    def act(self):
        instructions = self.state.instructions()
        for instruction in instructions:
            match instruction:
                case working.Answer():
                    if not self.world.answer(instruction.route, self, instruction.message):
                        self.state.disconnected(instruction.route, self.world.now)
                case working.Train():
                    self._train(instruction)
                case working.AskPeer():
                    self.send(instruction.endpoint, instruction.message)
                case working.HangUp():
                    self.hang_up(instruction.endpoint)
                case working.Abandon():
                    self.world.seen["trainings called off"] += 1
                    self.world.after(0.1, self, self._finish, instruction.ticket, None)
                case working.Load() if instruction.opening.files != self.code:
                    self.world.seen["stale code"] += 1
                    self.world.after(
                        0.05, self, self.state.load_failed, instruction.slot, "stale", self.world.now
                    )
                case working.Load():
                    self.timeouts[instruction.slot] = instruction.opening.timeout
                    job = self.slots[instruction.slot] = self.jobs[int(instruction.opening.digest)]
                    assert instruction.blob == job.blob, "the data set arrived damaged"
                    self.world.after(0.05, self, self.state.loaded, instruction.slot, job.tasks, job.grain)
                case working.Unload():
                    self.slots.pop(instruction.slot, None)
                    for ticket, order in self.training.items():
                        if order.slot == instruction.slot:
                            self.world.after(0.1, self, self._finish, ticket, None)
        if instructions:
            self._check()
        if self.state.has_left:
            self.crash()

    def _train(self, order):
        self.training[order.ticket] = order
        if self.will_stall:
            self.will_stall -= 1
            self.world.seen["stalls"] += 1
            return
        job, tasks = self.slots[order.slot], order.tasks.tolist()
        assert job.large.isdisjoint(tasks), "a worker is given what it cannot send"
        if job.hangs.isdisjoint(tasks) or self.is_broken:
            seconds = job.seconds * len(tasks) * self.slowness * (0.8 + 0.4 * self.world.random.random())
            self.world.after(seconds, self, self._finish, order.ticket, seconds)
        elif len(tasks) > 1:
            self.world.seen["overruns"] += 1
            self.world.after(OVERRUN_SECONDS, self, self._finish, order.ticket, None)
        elif timeout := self.timeouts[order.slot]:
            self.world.seen["hangs"] += 1
            self.world.after(timeout, self, self._finish, order.ticket, timeout)

    def _finish(self, ticket, seconds):
        """Without `seconds`, it is abandoned."""
        if order := self.training.pop(ticket, None):
            job = self.slots.get(order.slot) if seconds else None
            outcomes = job and job.train(order.tasks, self.is_broken, self.code != CODE)
            self.state.finished(order.slot, ticket, outcomes, seconds or 0.0)

    def _check(self):
        assert len(self.training) <= self.state.threads, "more slices than threads"
        for run in self.state.runs.values():
            held = run.backlog.everything().tolist() if run.backlog else []
            assert len(held) == len(set(held)), "a worker holds a task twice"


class FakeCoordinator(Machine):
    """With a driver that asks for the job's tasks in rounds, and waits for each round."""

    def __init__(self, world, host, job, endpoints, rounds=1, tick=0.25, checks=True):
        super().__init__(world, host)
        run = world.random.getrandbits(63)
        schema = Schema(
            job.tasks, {"error": ()}, {task: {"held_out": (MAX_REPLY_BYTES,)} for task in job.large}
        )
        code = Fingerprint(files=CODE)
        offer = Offer(run, job.blob, str(job.name), "mlp", True, schema, job.grain, code, job.timeout)
        self.job, self.scheduler, self.checks = job, Scheduler(offer, endpoints, world.now), checks
        for endpoint in endpoints:
            self.scheduler.roster.found(endpoint, [endpoint], world.now)
        missing = np.array(sorted(set(range(job.tasks)) - job.stored), np.int64)
        self.rounds = [tasks for tasks in np.array_split(missing, rounds) if len(tasks)]
        self.unsent, self.outstanding = missing[:0], set()
        self.began = self.ended = None
        self.notices, self.trained = [], Counter()
        self._busy_here = False
        world.after(0, self, self.keep_ticking, tick or self.scheduler.tick_seconds)

    def tick(self):
        scheduler, now = self.scheduler, self.world.now
        scheduler.tick(now)
        if not self._busy_here and len(tasks := scheduler.leftovers(2, now)):
            members = scheduler.roster.members.values()
            is_alone = all(m.stage is Stage.DIALLING or m.stalled for m in members)
            assert is_alone or scheduler.ledger.reserved[tasks].all(), "it trains beside a worker"
            self._busy_here, job = True, self.job
            seconds = sum(
                job.timeout or math.inf if task in job.hangs else job.seconds for task in tasks.tolist()
            )
            self.world.after(seconds, self, self._finish_here, tasks)
        self._feed()

    def arrive(self, link, message):
        if link.open:
            self.scheduler.receive(link.endpoint, message, self.world.now)

    def broken(self, endpoint, why):
        self.scheduler.broken(endpoint, worker_errors.of_break(endpoint, why), self.world.now)

    def act(self):
        while instructions := self.scheduler.instructions():
            for instruction in instructions:
                match instruction:
                    case scheduling.Send():
                        self.send(instruction.endpoint, instruction.message)
                    case Delivery():
                        self._store(instruction)
                    case scheduling.HangUp():
                        self.hang_up(instruction.endpoint)
                    case scheduling.Notice():
                        self.notices.append(instruction.text)
        if self.checks:
            self._check()
        if self.ended is not None:
            self.crash()

    def _finish_here(self, tasks):
        self._busy_here = False
        self.scheduler.trained_here(self.job.train(tasks), self.world.now)

    def _store(self, delivery):
        tasks = delivery.outcomes.tasks.tolist()
        assert self.outstanding.issuperset(tasks) and len(set(tasks)) == len(tasks), "a task is counted twice"
        assert delivery.outcomes.arrays["error"].tolist() == self.job.errors[tasks].tolist(), (
            "a wrong outcome"
        )
        self.outstanding.difference_update(tasks)
        self.job.stored.update(tasks)
        self.job.failures |= delivery.outcomes.failures
        self.trained[delivery.trainer] += len(tasks)
        self.world.seen["leftovers"] += len(tasks) * (delivery.trainer == COORDINATOR)
        if not self.outstanding:
            self._feed()

    def _feed(self):
        if not self.scheduler.liveness.started or self.ended is not None:
            return
        if not len(self.unsent) and not self.outstanding:
            if not self.rounds:
                self.ended = self.world.now
                self.scheduler.close()
                return
            self.unsent = self.rounds.pop(0)
        room = self.scheduler.capacity + 8 * self.scheduler.liveness.falling_back - len(self.outstanding)
        if room > 0 and len(self.unsent):
            tasks, self.unsent = self.unsent[:room], self.unsent[room:]
            self.began = self.began or self.world.now
            self.outstanding.update(tasks.tolist())
            self.scheduler.submit(tasks, self.world.now)

    def _check(self):
        ledger, holders = self.scheduler.ledger, [0] * self.job.tasks
        for member in (self.scheduler.here, *self.scheduler.roster.members.values()):
            assert not (member.stalled and member.stage is Stage.LOADING), "a data set is stuck on its way"
            for task in member.held.tolist():
                holders[task] += 1
        for task in ledger.referred:
            holders[task] += 1
        assert holders == ledger.holders.tolist(), "the ledger miscounts a task's holders"
        unheld = {task for task in self.outstanding if not holders[task]}
        for tasks in (*ledger.queue, *(tasks for _, tasks in ledger.limbo)) if unheld else ():
            unheld.difference_update(tasks.tolist())
        assert not unheld, "a task is lost"

"""What a seed means: a cluster, its jobs, and the faults that befall them."""

from fullrobin.common.wire.messages import CHUNK_BYTES, Hint, Loot, Steal
from fullrobin.worker.state import PATIENCE_SECONDS

from support.simulation.machines import FakeCoordinator, FakeWorker, Job
from support.simulation.world import World

THREE_CHUNKS = bytes(range(251)) * (2 * CHUNK_BYTES // 251 + 1)
TIME_LIMIT = 3000.0
"""Longer than any honest run, in which each of four stalls may be waited out for twenty slow slices."""


def endpoints(count):
    return [f"10.0.{number // 250}.{number % 250 + 1}:7420" for number in range(count)]


def play(seed, trace=None):
    """Raises AssertionError, naming the seed, if an invariant breaks or the run hangs."""
    scenario = Scenario(World(seed, trace))
    try:
        scenario.play()
    except Exception as error:
        raise AssertionError(f"seed {seed}, at {scenario.world.now:.3f} s: {error!r}") from error
    return scenario.world


class Scenario:
    def __init__(self, world):
        self.world, self.random = world, world.random
        pick = self.random.choice
        self.calm = world.chance(0.1)
        self.endpoints = endpoints(pick([1, 2, 2, 3, 3, 4]))
        self.jobs = [self._job(name) for name in range(2 if world.chance(0.15) and not self.calm else 1)]
        self.coordinators, self._has_loot = {}, False
        world.latency, world.encodes = pick([0.001, 0.01, 0.05]), world.chance(0.1)
        if self.calm:
            world.on_send = self._expect_no_strays
        else:
            world.loss, world.repetition, world.disorder = (pick([0, 0, 0.03, 0.15]) for _ in range(3))
            world.on_send = self._ambush if world.chance(0.5) else None

    def play(self):
        world, faults = (
            self.world,
            [self._crash, self._freeze, self._cut, self._stall, self._leave, self._resume, self._go_bad],
        )
        for endpoint in self.endpoints:
            self._start_worker(endpoint)
        for job in self.jobs:
            self._start_coordinator(job)
        for _ in range(0 if self.calm else self.random.randint(0, 4)):
            world.after(self.random.expovariate(1 / 1.5), None, self.random.choice(faults))
        world.run(lambda: all(c.ended is not None for c in self.coordinators.values()), TIME_LIMIT)
        self._check_the_end()
        if world.chance(0.05):
            world.seen["waits for workers to forget"] += 1
            workers = world.listeners.values()
            world.run(lambda: not any(w.alive and w.slots for w in workers), world.now + 3 * PATIENCE_SECONDS)

    def _check_the_end(self):
        for job, coordinator in self.coordinators.items():
            assert job.stored == set(range(job.tasks)), "a task is missing"
            assert job.failures == job.true_failures, "a failure is not the task's own"
            assert not any("differs" in notice for notice in coordinator.notices), "a false disagreement"
            members = coordinator.scheduler.roster.members.values()
            assert all(member.trained == coordinator.trained[member.name] for member in members)
            self.world.seen["flagged"] += sum(member.flagged for member in members)
            self.world.seen["rests"] += sum(member.rests for member in members)
            self.world.seen["too large to send"] += len(job.large)
            self.world.seen["trained twice"] += job.trainings - job.tasks
            if self.calm:
                assert not coordinator.notices, "an alarm with no fault"
                assert job.trainings == job.tasks, "work was repeated with no fault"

    def _job(self, name):
        pick = self.random.choice
        blob = THREE_CHUNKS if self.world.chance(0.1) else b"data"
        seconds = pick([0.3, 0.6] if self.calm else [0.01, 0.3, 0.3, 0.6])
        job = Job(name, self.random.randint(1, 32), seconds, blob, 1 if self.calm else pick([1, 1, 1, 4]))
        share = 0 if self.calm else pick([0, 0, 0, 0, 0.1, 0.9])
        job.poison = {task for task in range(job.tasks) if self.world.chance(share)}
        if not self.calm and self.world.chance(0.15):
            job.hangs = {self.random.randrange(job.tasks) for _ in range(pick([1, 1, 3]))}
            job.timeout = pick([6, 6, 20, 70])
        if not self.calm and self.world.chance(0.05):
            job.large = {self.random.randrange(job.tasks)}
        return job

    def _start_worker(self, endpoint):
        if endpoint not in self.world.listeners or not self.world.listeners[endpoint].alive:
            slowness = 1 if self.calm else self.random.choice([1, 1, 3, 8])
            worker = FakeWorker(self.world, endpoint, self.jobs, self.random.choice([1, 1, 2]), slowness, 1.0)
            worker.is_broken = not self.calm and self.world.chance(0.04)
            if not self.calm and self.world.chance(0.04):
                worker.code = {"learner.py": "last week's"}

    def _start_coordinator(self, job):
        rounds = self.random.randint(1, 3)
        self.coordinators[job] = FakeCoordinator(
            self.world, f"desk{job.name}", job, self.endpoints, rounds, 0.4
        )

    def _any_worker(self):
        return self.world.listeners[self.random.choice(self.endpoints)]

    def _perhaps_restart(self, worker):
        if self.world.chance(0.6):
            self.world.seen["restarts"] += 1
            self.world.after(self.random.choice([0.01, 0.5, 3]), None, self._start_worker, worker.host)

    def _crash(self, worker=None):
        worker = worker or self._any_worker()
        self.world.seen["crashes"] += 1
        worker.crash(noticed=self.world.chance(0.7))
        self._perhaps_restart(worker)

    def _leave(self):
        worker = self._any_worker()
        self.world.seen["departures"] += 1
        self.world.after(0, worker, worker.state.leave, self.world.now)
        self._perhaps_restart(worker)

    def _freeze(self):
        machine = self._any_worker() if self.world.chance(0.8) else self.coordinators[self.jobs[0]]
        self.world.seen["freezes"] += 1
        machine.frozen_until = self.world.now + self.random.choice([1, 4, 7, 10, 35])

    def _cut(self):
        hosts = [*self.endpoints, "desk0"]
        one, others = self.random.choice(hosts), self.random.sample(hosts, self.random.randint(1, len(hosts)))
        cuts = {frozenset((one, other)) for other in others}
        self.world.seen["partitions"] += 1
        self.world.cuts |= cuts
        self.world.after(self.random.choice([1, 4, 8, 1e6]), None, self.world.cuts.difference_update, cuts)

    def _stall(self):
        self._any_worker().will_stall += 1

    def _go_bad(self):
        """One worker loses its file share, or they all do. It may come back."""
        self.world.seen["workers gone bad"] += 1
        for worker in self.world.listeners.values() if self.world.chance(0.3) else [self._any_worker()]:
            worker.is_broken = True
            self.world.after(self.random.choice([0.5, 5, 1e6]), None, setattr, worker, "is_broken", False)

    def _resume(self):
        job = self.random.choice(self.jobs)
        if self.coordinators[job].alive:
            self.world.seen["coordinators killed"] += 1
            self.coordinators[job].crash(noticed=self.world.chance(0.7))
            self._start_coordinator(job)

    def _expect_no_strays(self, sender, receiver, message):
        self._has_loot |= isinstance(message, Loot)
        in_limbo = any(coordinator.scheduler.ledger.limbo for coordinator in self.coordinators.values())
        assert self._has_loot or not in_limbo, "a task has no holder, with no fault and no steal"

    def _ambush(self, sender, receiver, message):
        """Steals are brief, so faults at random times would seldom land in one."""
        if isinstance(message, Hint | Steal | Loot) and self.world.chance(0.25):
            self.world.seen[f"faults at a {type(message).__name__}"] += 1
            if self.world.chance(0.3):
                return 2.0
            doomed = self.random.choice([end for end in (sender, receiver) if isinstance(end, FakeWorker)])
            self.world.after(self.random.choice([0, 2 * self.world.latency]), None, self._crash, doomed)
        return None

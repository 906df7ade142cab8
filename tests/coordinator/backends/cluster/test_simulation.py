"""The scheduler and the workers together, through faults that real processes could not be made to repeat."""

from collections import Counter

import pytest

from fullrobin.common.wire.messages import Hint, Holding, Loot, Steal

from support.simulation.machines import FakeCoordinator, FakeWorker, Job
from support.simulation.scenario import endpoints, play
from support.simulation.world import World

FAULTS = "crashes freezes partitions restarts stalls departures steals leftovers flagged hangs rests"


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_no_vector_is_lost_or_counted_twice_and_no_run_hangs(first):
    seen = sum((play(seed).seen for seed in range(first, first + 250)), Counter())
    for fault in [*FAULTS.split(), "coordinators killed", "messages lost", "faults at a Loot", "stale code"]:
        assert seen[fault], f"these seeds never tried {fault}"


def test_a_broken_worker_does_not_have_the_last_word_on_why_a_task_fails():
    assert any(worker.is_broken for worker in play(21484).listeners.values())


@pytest.mark.parametrize("seed", [44735, 72397, 88682])
def test_a_worker_whose_threads_another_run_holds_is_not_taken_for_idle(seed):
    play(seed)  # It checks at every step that the coordinator trains beside no working worker.


def test_a_seed_replays_exactly():
    traces = [[], [], []]
    for seed, trace in zip([7, 7, 8], traces, strict=True):
        play(seed, trace.append)
    assert traces[0] == traces[1] != traces[2]


def lopsided(rounds=1):
    """A quick worker that will rob a slow one."""
    world, job = World(0), Job(0, 12 * rounds, 0.3)
    thief, victim = (
        FakeWorker(world, host, [job], slowness=s) for host, s in zip(endpoints(2), [1, 30], strict=True)
    )
    return world, job, thief, victim, FakeCoordinator(world, "desk", job, endpoints(2), rounds, tick=0.05)


@pytest.mark.parametrize("dies", ["thief", "victim", "both"])
@pytest.mark.parametrize("step", [Hint, Steal, Loot, Holding])
@pytest.mark.parametrize("noticed", [True, False])
def test_a_death_at_any_step_of_a_steal_loses_nothing(dies, step, noticed):
    world, job, thief, victim, coordinator = lopsided()
    doomed = {"thief": [thief], "victim": [victim], "both": [thief, victim]}[dies]

    def strike(sender, receiver, message):
        if isinstance(message, step) and getattr(message, "stolen", True):
            for worker in doomed:
                world.after(0, None, worker.crash, noticed)

    world.on_send = strike
    world.run(lambda: coordinator.ended, 100)
    assert job.stored == set(range(12)) and not any(worker.alive for worker in doomed)


def test_loot_that_arrives_after_reassignment_counts_once():
    world, job, thief, _, coordinator = lopsided(rounds=3)
    arrive, was_stored = thief.arrive, []

    def note_and_arrive(link, message):
        if isinstance(message, Loot):
            was_stored.append(job.stored.issuperset(message.tasks.tolist()))
        arrive(link, message)

    thief.arrive = note_and_arrive
    world.on_send = lambda sender, receiver, message: 3.0 * isinstance(message, Loot)
    world.run(lambda: coordinator.ended, 100)
    assert any(was_stored) and sum(coordinator.trained.values()) == len(job.stored) == job.tasks

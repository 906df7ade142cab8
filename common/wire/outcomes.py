"""Outcomes into messages of a bounded size, and back, checked against their workload."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from fullrobin.common.arrays import Floats, Tasks
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.wire.codec import Malformed, sendable
from fullrobin.common.wire.messages import CHUNK_BYTES, MAX_REPLY_BYTES, Trained

Fields: TypeAlias = tuple[Tasks, bytes, tuple[tuple[int, str], ...], tuple[tuple[int, bytes], ...], float]
"""What a `Trained` holds besides its header."""

_TASK_BYTES = 24


def pack_outcomes(outcomes: Outcomes, seconds: float) -> Iterator[Fields]:
    size = _TASK_BYTES * len(outcomes) + sum(map(len, outcomes.failures.values()))
    size += sum(detail.nbytes for detail in outcomes.details.values())
    if size > CHUNK_BYTES and len(outcomes) > 1:
        half = len(outcomes) // 2
        for part in (outcomes.select(slice(half)), outcomes.select(slice(half, None))):
            yield from pack_outcomes(part, seconds * len(part) / len(outcomes))
    elif size > MAX_REPLY_BYTES - CHUNK_BYTES:
        reason = f"its predictions take {size >> 20} MB, too much for a worker to send; leave out --workers"
        yield from pack_outcomes(Outcomes.failed(outcomes.tasks, reason), seconds)
    else:
        yield (
            outcomes.tasks,
            _to_bytes(outcomes.errors),
            tuple((task, sendable(reason)) for task, reason in outcomes.failures.items()),
            tuple((task, _to_bytes(detail)) for task, detail in outcomes.details.items()),
            seconds,
        )


def unpack_outcomes(message: Trained, task_count: int, least_detail: int) -> Outcomes:
    """Raises Malformed. Unless `least_detail` is 0, a task that did not fail needs a detail that long."""
    tasks = message.tasks
    check_tasks(tasks, task_count)
    if not len(tasks) or len(message.errors) != 16 * len(tasks):
        raise Malformed("its errors do not match its tasks")
    if any(len(raw) % 8 for _, raw in message.details):
        raise Malformed("a detail is cut short")
    failures, details = dict(message.failures), {task: _from_bytes(raw) for task, raw in message.details}
    errors = _from_bytes(message.errors).reshape(-1, 2)
    if failures or details or least_detail:
        named = set(tasks.tolist())
        if not named.issuperset([*failures, *details]):
            raise Malformed("it describes a task that it does not list")
        if least_detail and any(len(details.get(task, ())) < least_detail for task in named - set(failures)):
            raise Malformed("a model's predictions are missing")
    return Outcomes(tasks, errors, failures, details)


def check_tasks(tasks: Tasks, task_count: int) -> None:
    """Raises Malformed. Kernels read out of range without complaint."""
    if not len(tasks):
        return
    ordered = np.sort(tasks)
    if ordered[0] < 0 or ordered[-1] >= task_count:
        raise Malformed("a task is out of range")
    if np.count_nonzero(ordered[1:] == ordered[:-1]):
        raise Malformed("a task is listed twice")


def _to_bytes(numbers: Floats) -> bytes:
    return numbers.astype("<f8", copy=False).tobytes()


def _from_bytes(raw: bytes) -> Floats:
    return np.frombuffer(raw, "<f8").astype(np.float64)

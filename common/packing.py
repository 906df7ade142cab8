"""A Workload as bytes, for the wire and the store. Unpacking runs no code and checks every shape."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import msgpack
import msgspec
import numpy as np
from numpy.typing import NDArray

from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.common.job import Job, Learner, Workload


@dataclass(frozen=True)
class _Packed:
    inputs: int
    x: bytes
    y: bytes
    group: bytes
    classes: int
    latest: bytes | None
    changes: bool
    learner: str
    params: str
    """As JSON, which unlike msgpack holds integers of any size."""
    metric: str
    seed: int
    repeats: int
    plan: bytes | None
    retrains: tuple[int, ...]
    keep_models: bool


def pack_workload(workload: Workload) -> bytes:
    """Equal workloads give equal bytes. An estimator object is left behind: only its name is packed."""
    data, job = workload.dataset, workload.job
    packed = _Packed(
        inputs=data.x.shape[1],
        x=_to_bytes(data.x),
        y=_to_bytes(data.y),
        group=_to_bytes(data.group),
        classes=data.classes,
        latest=None if data.latest is None else _to_bytes(data.latest),
        changes=data.changes,
        learner=job.learner.name,
        params=msgspec.json.encode(job.learner.params, order="sorted").decode(),
        metric=job.metric,
        seed=job.seed,
        repeats=job.repeats,
        plan=None if job.plan is None else _to_bytes(job.plan),
        retrains=job.retrains,
        keep_models=job.keep_models,
    )
    return bytes(msgpack.packb(vars(packed)))


def unpack_workload(blob: bytes) -> Workload:
    """Raises InputError, and nothing else, for bytes that are not a sound workload."""
    try:
        packed = msgspec.convert(msgpack.unpackb(blob), _Packed, builtin_types=(bytes,))
        dataset = Dataset(
            x=_from_bytes(packed.x, "<f8").reshape(-1, packed.inputs),
            y=_from_bytes(packed.y, "<f8"),
            group=_from_bytes(packed.group, "<i8"),
            classes=packed.classes,
            latest=None if packed.latest is None else _from_bytes(packed.latest, "<f8"),
            changes=packed.changes,
        )
        job = Job(
            learner=Learner(packed.learner, msgspec.json.decode(packed.params, type=dict[str, Any])),
            metric=packed.metric,
            seed=packed.seed,
            repeats=packed.repeats,
            plan=None if packed.plan is None else _from_bytes(packed.plan, "<u2").reshape(-1, dataset.groups),
            retrains=packed.retrains,
            keep_models=packed.keep_models,
        )
        return Workload(dataset, job)
    except InputError:
        raise
    except (ValueError, TypeError, OverflowError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"The data set is malformed: {error}.") from error


def content_hash(blob: bytes) -> str:
    return hashlib.sha256(blob).hexdigest()


def dataset_hash(dataset: Dataset) -> str:
    """Changes if and only if a number that training can see changes."""
    digest = hashlib.sha256(repr((dataset.x.shape, dataset.classes, dataset.changes)).encode())
    for array in (dataset.x, dataset.y, dataset.group, dataset.latest):
        if array is not None:
            # NaN has many bit patterns, and which one a missing cell got depends on the reader.
            digest.update(_to_bytes(np.where(np.isnan(array), math.nan, array)))
    return digest.hexdigest()


def _to_bytes(array: NDArray[Any]) -> bytes:
    return array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()


def _from_bytes(raw: bytes, dtype: str) -> NDArray[Any]:
    return np.frombuffer(raw, dtype).astype(np.dtype(dtype).newbyteorder("="))

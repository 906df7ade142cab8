"""Dataclasses and their arrays as bytes, for the wire and the store. Unpacking runs no code."""

import hashlib
import io
import math
from dataclasses import fields, is_dataclass
from pickle import PicklingError
from typing import Any, TypeVar, get_args, get_origin

import msgspec
import numpy as np
from numpy.typing import NDArray

from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.common.given import is_tensor
from fullrobin.common.workload import Workload

T = TypeVar("T")


def pack(value: Any) -> bytes:
    """Equal values give equal bytes: a line of JSON, and then the bytes of its arrays."""
    arrays: list[bytes] = []
    starts = [0]

    def set_aside(array: Any) -> tuple[int, tuple[int, ...]]:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"A {type(array).__name__} cannot be packed.")
        arrays.append(_to_bytes(array))
        starts.append(starts[-1] + len(arrays[-1]))
        return starts[-2], array.shape

    return b"".join([msgspec.json.encode(value, enc_hook=set_aside), b"\n", *arrays])


def unpack(blob: bytes, kind: type[T]) -> T:
    """Every type and shape is checked. Raises ValueError, and nothing else, if one is wrong."""
    start = blob.find(b"\n") + 1

    def fetch(declared: Any, place: Any) -> NDArray[Any]:
        if get_origin(declared) is not np.ndarray:
            raise NotImplementedError
        offset, shape = msgspec.convert(place, tuple[int, tuple[int, ...]])
        if min(offset, *shape, 0) < 0:
            raise ValueError("an array has a negative size")
        dtype = np.dtype(get_args(get_args(declared)[1])[0])
        stored = np.frombuffer(blob, dtype.newbyteorder("<"), math.prod(shape), start + offset)
        return stored.reshape(shape).astype(dtype)

    try:
        return _with_defaults(msgspec.json.decode(blob[:start], type=kind, dec_hook=fetch))
    except (TypeError, OverflowError, RecursionError, msgspec.MsgspecError) as error:
        raise ValueError(str(error)) from error


def _with_defaults(value: T) -> T:
    """msgspec leaves a default on the class, and would then leave that field out of summary.json."""
    if is_dataclass(value):
        vars(value).update({each.name: _with_defaults(getattr(value, each.name)) for each in fields(value)})
    elif isinstance(value, list) and value and is_dataclass(value[0]):
        value[:] = map(_with_defaults, value)
    return value


def pack_workload(workload: Workload) -> bytes:
    return pack(workload.named)


def unpack_workload(blob: bytes) -> Workload:
    """Raises InputError, and nothing else, for bytes that are not a sound workload."""
    try:
        workload = unpack(blob, Workload)
    except ValueError as error:
        raise InputError(f"The data set is malformed: {error}.") from error
    return workload.named


def content_hash(blob: bytes) -> str:
    return hashlib.sha256(blob).hexdigest()


def dataset_hash(dataset: Dataset) -> str:
    """Changes if and only if a number that training can see changes."""
    digest = hashlib.sha256(pack((dataset.x.shape, dataset.classes, dataset.changes, dataset.splits)))
    for array in (dataset.x, dataset.y, dataset.piece, dataset.latest, dataset.weights, dataset.dealt):
        if array is not None:
            # NaN has many bit patterns, and which one a missing cell got depends on the reader.
            digest.update(_to_bytes(np.where(np.isnan(array), math.nan, array)))
    if dataset.frame is not None:
        digest.update(pack(dataset.frame))
    if (given := dataset.given) is not None:
        digest.update(pack(given.without_objects))
        if given.items and given.needs_pickle:
            digest.update(pickled(given.items.objects, "inputs"))
    return digest.hexdigest()


def pickled(value: Any, what: str, is_hashed: bool = True) -> bytes:
    """For another process of this user's, or to be hashed. No pickle is stored, or sent to a worker."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if is_hashed and is_tensor(part):  # Its own pickle holds an address.
                return str, (str(part.dtype),), part.detach().cpu().double().numpy()
            return super().reducer_override(part)

    try:
        Pickler(file := io.BytesIO()).dump(value)
        return file.getvalue()
    except (TypeError, PicklingError) as error:
        raise InputError(f"The {what} cannot be copied to another process: {error}.") from error


def _to_bytes(array: NDArray[Any]) -> bytes:
    return array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()

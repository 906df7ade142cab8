"""The output folder: claiming it, and writing into it without harming anything."""

import errno
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from fullrobin.common.errors import FullrobinError, InputError
from fullrobin.coordinator.engine.identity import Identity
from fullrobin.coordinator.engine.store import STORE_NAME

LOCK_NAME = ".fullrobin.lock"
REPORT_NAMES = ("summary.json", "report.html")
OUTPUT_NAMES = ("subsets.csv", "predictions.csv", *REPORT_NAMES)
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


def default_folder(data: Path, identity: Identity) -> Path:
    """The same job gets the same folder, and so resumes. Another job gets another."""
    stem = re.sub(r"[^\w.-]+", "-", data.stem)[:60]
    return Path("fullrobin-runs") / f"{stem}-{identity.fingerprint[:8]}"


@contextmanager
def claimed(folder: Path, outputs: Iterable[str] = OUTPUT_NAMES) -> Iterator[None]:
    """Make the folder and keep other runs out of it. Refuse it if a user's file would be overwritten."""
    import filelock

    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    if not (folder / STORE_NAME).exists():
        for name in outputs:
            if os.path.lexists(folder / name):
                raise InputError(
                    f"{folder / name} is not from a stored run, and would be overwritten. "
                    "Choose another --out."
                )
    lock = filelock.FileLock(folder / LOCK_NAME, blocking=False, fallback_to_soft=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"Another fullrobin is using {folder}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        if error.errno in _NO_LOCKS:
            raise InputError(
                f"{folder} is on a file system without locks, where a run cannot be stored safely. "
                "Give --out a folder on a local disk, and copy the results afterwards."
            ) from error
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A text file that takes the path's place only once it is whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        raise FullrobinError(
            f"Cannot write {path}: {error.strerror}. "
            "The trainings are stored: mend that, and run the command again."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()

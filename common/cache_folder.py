"""Where compiled code is kept between runs. Whoever can write it can run code as this user."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs


def cache_folder(name: str, root: str | None = None) -> Path:
    """A folder that only this user can write, in `root` or else the user's own cache. Raises OSError."""
    if not root or sys.platform == "win32":  # There, only the profile is known to keep other users out.
        root = platformdirs.user_cache_dir("fullrobin", appauthor=False)
    folder = Path(root, name)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not _is_private(status := folder.lstat()):
        if stat.S_ISDIR(status.st_mode) and _is_ours(status):
            with suppress(OSError):
                folder.chmod(0o700)
        if not _is_private(folder.lstat()):
            raise PermissionError(0, "another user could write there", str(folder))
    return folder


def read_private(path: Path) -> bytes | None:
    """None if the file cannot be read, or if another user could have written it."""
    with suppress(OSError):
        # Asked before opening, which a pipe would hang, and after, in case it was swapped.
        if _is_private(path.lstat()):
            with path.open("rb") as file:
                return file.read() if _is_private(os.fstat(file.fileno())) else None
    return None


def _is_private(status: os.stat_result) -> bool:
    is_shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) or stat.S_ISLNK(status.st_mode)
    return sys.platform == "win32" or (_is_ours(status) and not is_shared)


def _is_ours(status: os.stat_result) -> bool:
    return sys.platform == "win32" or status.st_uid == os.geteuid()

"""How many cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def usable_cores() -> int:
    """Under any affinity mask, and the CPU quota of any container, service or batch job that it is in."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *quotas(Path("/proc/self"))])


def quotas(process: Path) -> Iterator[int]:
    """In cores, rounded up. A control group is bound by its own quota and by those of all above it."""
    for group in _control_groups(process):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # Versions 2 and 1.
            with suppress(OSError, ValueError):  # No quota is no file, "max" or -1.
                quota, period = (int(word) for file in files for word in (group / file).read_text().split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _control_groups(process: Path) -> Iterator[Path]:
    """The folders of those that could hold a quota for the process, as far up as it can see."""
    try:
        memberships, mounts = (os.fsdecode((process / name).read_bytes()) for name in ("cgroup", "mountinfo"))
    except OSError:
        return
    own = {}
    for line in memberships.splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in mounts.removesuffix("\n").split("\n"):
        _, _, _, root, mounted_at, *_, kind, _, _ = line.split(" ")
        if kind in own:
            # A container is often shown only its own part of the tree.
            below = own[kind].relative_to(root) if own[kind].is_relative_to(root) else PurePosixPath()
            yield from (Path(mounted_at, level) for level in (below, *below.parents))

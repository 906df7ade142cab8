"""CPU quotas, in each layout that Linux shows them."""

import pytest

from fullrobin.common.cores import quotas

V2, V1 = "cgroup2 cgroup2 rw", "cgroup cgroup rw,cpu,cpuacct"


def v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("membership", "root", "kind", "files", "cores"),
    [
        ("0::/", "/", V2, {"cpu.max": "150000 100000"}, [2]),
        ("0::/", "/", V2, {"cpu.max": "max 100000"}, []),
        ("0::/a/b:c", "/", V2, {"a/b:c/cpu.max": "1000 100000"}, [1]),
        ("0::/a/b", "/", V2, {"a/b/cpu.max": "max 100000", "a/cpu.max": "300000 100000"}, [3]),
        ("0::/a/b", "/", V2, {"a/b/cpu.max": "800000 100000", "a/cpu.max": "100000 50000"}, [8, 2]),
        ("0::/a", "/", V2, {"neighbour/cpu.max": "100000 100000"}, []),
        ("3:cpuset:/x\n2:cpu,cpuacct:/a/b\n0::/", "/", V1, v1("a/b", "-1") | v1("a", "400000"), [4]),
        ("2:cpu,cpuacct:/docker/1f/job", "/docker/1f", V1, v1(".", "200000") | v1("job", "50000"), [1, 2]),
        ("2:cpu:/elsewhere", "/docker/1f", V1, v1(".", "200000"), [2]),
    ],
)
def test_every_quota_above_the_process_counts(tmp_path, membership, root, kind, files, cores):
    tree = tmp_path / "tree"
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(f"{text}\n")
    (tmp_path / "cgroup").write_text(f"{membership}\n")
    (tmp_path / "mountinfo").write_text(
        f"20 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 20 0:26 {root} {tree} rw,nosuid shared:4 - {kind}\n"
    )
    assert list(quotas(tmp_path)) == cores


def test_a_system_without_control_groups_has_no_quota(tmp_path):
    assert not list(quotas(tmp_path))

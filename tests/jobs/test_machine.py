"""A container's limits, as each kind of container shows them."""

import os

import pytest

from mrkube.local import cgroups, machine

MIB = 1 << 20
V2 = [("/", "v2", "cgroup2", "rw,nsdelegate")]
UNLIMITED_V1 = "9223372036854771712"


def v1(root):
    return [(root, "cpu", "cgroup", "rw,cpu,cpuacct"), (root, "memory", "cgroup", "rw,memory")]


def quota_v1(group, quota):
    return {f"{group}/cpu.cfs_quota_us": quota, f"{group}/cpu.cfs_period_us": 100000}


@pytest.fixture
def limits(tmp_path, monkeypatch):
    """Of a process with eight CPUs and 16 GiB, given its groups, its mounts and their files."""

    def limits(groups, mounts, files):
        for name, content in files.items():
            (file := tmp_path / "c groups" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"{content}\n")
        lines = [
            f"30 24 0:26 {root} {tmp_path}/c\\040groups/{name} rw shared:9 - {kind} none {options}"
            for root, name, kind, options in mounts
        ]
        (tmp_path / "mountinfo").write_text("\n".join(["24 1 8:1 / / rw - ext4  rw", *lines]))
        if groups:
            (tmp_path / "cgroup").write_text("\n".join(groups))
        with monkeypatch.context() as patch:
            patch.setattr(cgroups, "PROC", tmp_path)
            patch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
            patch.setattr(os, "sysconf", {"SC_PAGE_SIZE": MIB, "SC_PHYS_PAGES": 16384}.get)
            return machine.cpus(), machine.memory() * 4 // 3 // MIB

    return limits


@pytest.mark.parametrize(
    ("quota", "cpus"), [("10000", 1), ("200000", 2), ("250000", 3), ("6400000", 8), ("max", 8)]
)
def test_a_quota_is_rounded_up_to_whole_cpus_that_the_process_may_use(limits, quota, cpus):
    files = {"v2/cpu.max": f"{quota} 100000", "v2/memory.max": 512 * MIB}
    assert limits(["0::/"], V2, files) == (cpus, 512)


def test_the_tightest_limit_among_a_group_and_its_ancestors_applies(limits):
    files = {
        "v2/pods/cpu.max": "150000 50000",
        "v2/pods/memory.max": 4096 * MIB,
        "v2/pods/a:b/cpu.max": "400000 100000",
        "v2/pods/a:b/memory.max": "max",
        "v2/pods/a:b/memory.high": 1024 * MIB,
        "v2/pods/other/memory.max": 128 * MIB,
    }
    assert limits(["0::/pods/a:b"], V2, files) == (3, 1024)


def test_version_1_has_a_group_for_each_controller_even_beside_version_2(limits):
    groups = ["5:cpuset:/other", "4:memory:/b", "3:cpu,cpuacct:/a/own", "0::/"]
    files = quota_v1("cpu/a", 150000) | quota_v1("cpu/a/own", -1) | quota_v1("cpu/other", 1000)
    files["memory/memory.limit_in_bytes"] = UNLIMITED_V1
    files["memory/b/memory.limit_in_bytes"] = 512 * MIB
    assert limits(groups, V2 + v1("/"), files) == (2, 512)


def test_a_container_without_a_namespace_has_its_own_group_at_the_root_of_the_mount(limits):
    groups = ["4:memory:/docker/own", "3:cpu,cpuacct:/docker/own"]
    files = quota_v1("cpu", 300000) | quota_v1("cpu/docker/own", 1000)
    files["memory/memory.limit_in_bytes"] = UNLIMITED_V1
    files["memory/memory.stat"] = f"rss 4096\nhierarchical_memory_limit {256 * MIB}"
    assert limits(groups, v1("/docker/own"), files) == (3, 256)


@pytest.mark.parametrize("groups", [[], ["0::/../outside"]], ids=["none", "another's"])
def test_without_a_group_in_sight_there_is_the_whole_machine(limits, groups):
    files = {"v2/cpu.max": "100000 100000", "v2/memory.max": 512 * MIB}
    assert limits(groups, V2, files) == (8, 16384)

"""The memory guard respects the limits of cgroups and of `ulimit`."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest

import gpu_hicode as gh
from cpu_fallback import memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory limits")

MIB = 2**20


def describe_v2_group(path, limit):
    return {
        f"{path}/memory.max": limit,
        f"{path}/memory.current": 60 * MIB,
        f"{path}/memory.stat": f"anon {40 * MIB}\nactive_file {5 * MIB}\ninactive_file {15 * MIB}",
    }


def describe_v1_group(path, limit):
    return {
        f"memory/{path}/memory.limit_in_bytes": limit,
        f"memory/{path}/memory.usage_in_bytes": 60 * MIB,
        f"memory/{path}/memory.stat": f"inactive_file 0\ntotal_inactive_file {20 * MIB}",
    }


@pytest.fixture
def install_cgroups(monkeypatch, tmp_path):
    def install(membership, files):
        for name, content in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
        monkeypatch.setattr(memory, "_CGROUP_MEMBERSHIP", tmp_path / "membership")

    return install


@pytest.fixture(params=["bomb.csv.gz", "huge.mtx"])
def oversized_file(request, tmp_path):
    path = tmp_path / request.param
    if path.suffix == ".gz":
        path.write_bytes(gzip.compress(b"1,2\n" * (2 * MIB)) * 256)  # 2 GiB of text
    else:
        banner = "%%MatrixMarket matrix coordinate pattern general"
        path.write_text(f"{banner}\n200000000 200000000 1\n1 2\n")
    return path


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", describe_v2_group(".", 100 * MIB)),
        (
            "0::/job/step",
            describe_v2_group("job", 100 * MIB) | describe_v2_group("job/step", "max"),
        ),
        ("4:memory:/docker/1f\n3:cpu,cpuacct:/\n0::/", describe_v1_group(".", 100 * MIB)),
        ("4:memory:/job", describe_v1_group(".", 2**63) | describe_v1_group("job", 100 * MIB)),
    ],
    ids=["v2 container", "v2 ancestor", "v1 container", "v1 job"],
)
def test_free_memory_is_cgroup_limit_less_unreclaimable_usage(membership, files, install_cgroups):
    install_cgroups(membership, files)
    assert memory.get_free_memory() == 60 * MIB


def test_oversized_file_is_rejected_under_cgroup_limit(oversized_file, install_cgroups):
    install_cgroups("0::/job", describe_v2_group("job", 100 * MIB))
    with pytest.raises(gh.InputError, match=r"0\.06 GiB of memory is free"):
        gh.read_graph(oversized_file)


@pytest.mark.slow
@pytest.mark.parametrize(("resource", "usage"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_oversized_file_is_rejected_under_ulimit(oversized_file, resource, usage):
    script = (
        "import resource, sys, psutil, gpu_hicode as gh\n"
        "gh.read_graph\n"
        f"limit = psutil.Process().memory_info().{usage} + 2**30\n"
        f"resource.setrlimit(resource.{resource}, (limit, limit))\n"
        "gh.read_graph(sys.argv[1])"
    )
    process = subprocess.run(
        [sys.executable, "-c", script, oversized_file],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert "InputError" in process.stderr.splitlines()[-1]
    assert "GiB of memory is free" in process.stderr.splitlines()[-1]

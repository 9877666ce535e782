"""Memory within a container's limit and beside ZFS's cache, and a pool's datasets, read from stand-in files."""

import json

import pytest

from reach_ci.host.mounts import Mount, _pooled
from tests.store.support import with_own_mounts

GIB = 2**30
PRETEND = """
    mkdir real; mount --rbind /proc real; mount -t tmpfs none /proc; mount -t tmpfs none /sys/fs/cgroup
    mkdir -p /proc/self cgroup; cp -r proc/. /proc; cp -r cgroup/. /sys/fs/cgroup
    for file in real/[a-z]* real/self/*; do
        [ -e "/proc/${file#real/}" ] || ln -s "$PWD/$file" "/proc/${file#real/}"
    done
    reach recipe run disk-check --var checks=memory --var memory_warn=0 --format json
"""


def machine(available):
    figures = {"MemTotal": 32, "MemFree": 1, "MemAvailable": available, "Buffers": 0, "Cached": 0, "Active": 0}
    figures |= {"Inactive": 0, "Shmem": 0, "SwapTotal": 0, "SwapFree": 0}
    return {
        "proc/meminfo": "".join(f"{name}: {size * 2**20} kB\n" for name, size in figures.items()),
        "proc/self/cgroup": "",
    }


@pytest.mark.parametrize(
    ("files", "percent"),
    [
        (machine(16), 50),
        (machine(2) | {"proc/spl/kstat/zfs/arcstats": f"name type data\nc_min 4 {2 * GIB}\nsize 4 {24 * GIB}\n"}, 25),
        (
            machine(30)
            | {
                "proc/self/cgroup": "0::/pod/app\n",
                "cgroup/pod/app/memory.max": "max\n",
                "cgroup/pod/memory.max": f"{4 * GIB}\n",
            }
            | {"cgroup/pod/memory.current": f"{4 * GIB}\n", "cgroup/pod/memory.stat": f"anon 5\ninactive_file {GIB}\n"},
            75,
        ),
        (
            machine(30)
            | {
                "proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/c0ffee\n",
                "cgroup/memory/memory.limit_in_bytes": f"{5 * GIB}\n",
            }
            | {
                "cgroup/memory/memory.usage_in_bytes": f"{5 * GIB}\n",
                "cgroup/memory/memory.stat": f"total_active_file {GIB}\n",
            },
            80,
        ),
    ],
    ids=["plain", "zfs", "limit above ours", "cgroup v1"],
)
def test_memory_is_what_programs_can_still_get(folder, files, percent):
    folder.write(files)
    [finding] = json.loads(with_own_mounts(folder, PRETEND))["report"]["findings"]
    assert finding["title"] == f"Memory is {percent}% used"


def test_a_pools_datasets_are_one_mount_but_for_one_with_a_quota():
    sizes = {"/tank": (1, 10), "/tank/a": (50, 10), "/tank/b": (39, 10), "/tank/capped": (9, 1)}
    datasets = [Mount(point, "zfs", used * GIB, free * GIB, 0, 0, []) for point, (used, free) in sizes.items()]
    assert [(each.label, each.percent) for each in _pooled("tank", datasets)] == [
        ("The ZFS pool tank", 90),
        ("/tank/capped", 90),
    ]

"""The real file systems of this machine, and how full they are."""

import errno
from collections.abc import Sequence
from typing import Any, NamedTuple

from reach_ci.core.deadline import Deadline
from reach_ci.core.text import printable_path
from reach_ci.host.run_probe import probe

# Memory and the kernel's own, which hold nothing that lasts; and images, which are always full.
_NOT_DISKS = frozenset(
    {"tmpfs", "devtmpfs", "devfs", "ramfs", "proc", "sysfs", "devpts", "cgroup", "cgroup2", "mqueue", "hugetlbfs"}
    | {"debugfs", "tracefs", "securityfs", "pstore", "bpf", "configfs", "fusectl", "binfmt_misc", "autofs", "nsfs"}
    | {"efivarfs", "rpc_pipefs", "nfsd", "selinuxfs", "fuse.lxcfs", "fuse.gvfsd-fuse", "fuse.portal", "overlay"}
    | {"squashfs", "fuse.snapfuse", "fuse.squashfuse", "iso9660", "udf", "erofs", "cramfs", "romfs", "composefs"}
)
# These make inodes as needed, or report the server's or invented numbers.
_NO_INODE_LIMIT = frozenset(
    {"btrfs", "zfs", "vfat", "exfat", "ntfs", "ntfs3", "fuseblk", "cifs", "smb3", "9p", "ceph", "apfs"}
)

_WRITTEN_MEANWHILE = 16 * 1024 * 1024
_WRONG_PATH = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENAMETOOLONG)


class Mount(NamedTuple):
    """`named` has the paths on it that the user asked about. With a `pool`, it stands for that ZFS pool's datasets."""

    point: str
    kind: str
    used: int
    free: int
    inodes_used: int
    inodes_free: int
    named: list[str]
    pool: str = ""

    @property
    def label(self) -> str:
        return f"The ZFS pool {self.pool}" if self.pool else self.point

    @property
    def percent(self) -> int:
        return _percent(self.used, self.free)

    @property
    def inode_percent(self) -> int | None:
        is_meaningful = self.kind not in _NO_INODE_LIMIT and self.inodes_used > 0
        return _percent(self.inodes_used, self.inodes_free) if is_meaningful else None


def _percent(used: int, free: int) -> int:
    """As df counts: rounded up, and without the space that is kept back for root."""
    return -(-used * 100 // (used + free)) if used + free else 0


class MountSurvey(NamedTuple):
    """`silent` says, by mount point, why it gave no figures. `problems` are named paths that cannot be used."""

    mounts: list[Mount]
    silent: dict[str, str]
    problems: list[str]


def mount_table() -> dict[str, Any]:
    """By mount point, where the last mount wins. Reading it touches none of them."""
    import psutil

    return {each.mountpoint: each for each in psutil.disk_partitions(all=True)}


def survey(paths: Sequence[str], seconds: float, deadline: Deadline) -> MountSurvey:
    """The mounts that hold `paths`, or else all real ones."""
    table = mount_table()
    # A container's root is an overlay, and is its disk.
    real = [
        point
        for point, each in table.items()
        if each.fstype not in _NOT_DISKS or (point, each.fstype) == ("/", "overlay")
    ]
    by_device: dict[object, Mount] = {}
    result = MountSurvey([], {}, [])
    for path, found in sorted(
        probe("measure", paths or real, seconds, deadline).items(), key=lambda pair: len(pair[0])
    ):
        point = max((each for each in table if _holds(each, found.get("real_path", path))), key=len, default="/")
        code = found.get("errno")
        if code in _WRONG_PATH:
            result.problems.extend([f"{printable_path(path)}: {found['error']}"] if paths else [])
        elif code or not found.get("done"):
            result.silent[printable_path(point)] = found.get("error") or f"no answer within {seconds:g} s"
        elif paths or (found["is_folder"] and found["used"] + found["free"]):
            # Bind mounts share a device number, and btrfs subvolumes a device's name.
            kind = table[point].fstype if point in table else ""
            device = table[point].device if kind == "btrfs" else found["device"]
            mount = by_device.setdefault(device, _mount(point, kind, found))
            mount.named.extend([printable_path(path)] if paths and found["is_folder"] else [])
    pools: dict[str, list[Mount]] = {}
    for mount in by_device.values():
        is_dataset = mount.kind == "zfs" and mount.point in table
        (pools.setdefault(table[mount.point].device.partition("/")[0], []) if is_dataset else result.mounts).append(
            mount
        )
    result.mounts.extend(mount for pool, datasets in pools.items() for mount in _pooled(pool, datasets))
    result.mounts.sort()
    return result


def _pooled(pool: str, datasets: list[Mount]) -> list[Mount]:
    """Datasets share their pool's free space, so they fill together. One with much less has a quota of its own."""
    usual = sorted(each.free for each in datasets)[len(datasets) // 2]
    capped = [each for each in datasets if each.free < usual * 0.9 - _WRITTEN_MEANWHILE]
    first, *others = shared = [each for each in datasets if each not in capped]
    named = [path for each in shared for path in each.named]
    whole = first._replace(used=sum(each.used for each in shared), free=usual, named=named, pool=pool)
    return [whole if others else first, *capped]


def _holds(point: str, path: str) -> bool:
    return f"{path}/".startswith(point.rstrip("/") + "/")


def _mount(point: str, kind: str, found: dict[str, Any]) -> Mount:
    return Mount(
        printable_path(point), kind, found["used"], found["free"], found["inodes_used"], found["inodes_free"], []
    )

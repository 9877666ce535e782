"""How much memory programs can still get: on the machine, and within a container's limit."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct

_CGROUPS = Path("/sys/fs/cgroup")
_ZFS_CACHE = Path("/proc/spl/kstat/zfs/arcstats")


class MemoryUse(Struct, frozen=True):
    total: int
    available: int
    is_limit: bool = False

    @property
    def percent(self) -> float:
        return 100 * (1 - min(self.available / self.total, 1))


class _Layout(Struct, frozen=True):
    """One version of cgroups. What is `given_back` under pressure does not count as used."""

    folder: Path
    limit: str
    usage: str
    given_back: tuple[str, ...]


_V2 = _Layout(_CGROUPS, "memory.max", "memory.current", ("active_file", "inactive_file", "slab_reclaimable"))
_V1 = _Layout(
    _CGROUPS / "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")
)


def tightest() -> MemoryUse:
    import psutil

    machine = psutil.virtual_memory()
    # Linux counts ZFS's cache as used, though it shrinks on demand down to its minimum.
    cache = _figures(_ZFS_CACHE)
    available = machine.available + max(cache.get("size", 0) - cache.get("c_min", 0), 0)
    limits = [each for each in _limits() if 0 < each.total < machine.total]
    return max([MemoryUse(machine.total, available), *limits], key=lambda each: each.percent)


def _limits() -> Iterator[MemoryUse]:
    """Those of our cgroup and of each above it. A container may see its own at the root, under the host's name."""
    for line in _text(Path("/proc/self/cgroup")).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        layout, own = _V1 if controllers else _V2, PurePosixPath(group.lstrip("/"))
        for folder in (layout.folder / each for each in (own, *own.parents)):
            limit, usage = (_text(folder / name).strip() for name in (layout.limit, layout.usage))
            if limit.isdecimal() and usage.isdecimal():
                parts = _figures(folder / "memory.stat")
                used = int(usage) - sum(parts.get(name, 0) for name in layout.given_back)
                yield MemoryUse(int(limit), max(int(limit) - used, 0), is_limit=True)


def _text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(errors="replace")
    return ""


def _figures(file: Path) -> dict[str, int]:
    rows = (line.split() for line in _text(file).splitlines())
    return {row[0]: int(row[-1]) for row in rows if row and row[-1].isdecimal()}

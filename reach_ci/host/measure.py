"""The builtin `host.measure`: disks, memory and load, as readings for the alert rule."""

import time
from typing import Any

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.markup import code_span
from reach_ci.core.text import byte_size, suggest
from reach_ci.host import readings
from reach_ci.host.forecast import Sample, last_week, seconds_until_full, with_sample
from reach_ci.host.mounts import Mount, MountSurvey, survey

CHECKS = ("space", "inodes", "memory", "load")

_DAY = 86_400


def measure(
    context: Context,
    *,
    paths: list[str],
    checks: list[str],
    warn: float,
    critical: float,
    memory_warn: float,
    load_warn: float,
    forecast_days: float,
    mount_seconds: float = 5,
) -> dict[str, Any]:
    checks = [check.lower() for check in checks]
    if not checks:
        raise ToolError(f"there is nothing to check; set the var checks to some of {', '.join(CHECKS)}")
    if unknown := next((check for check in checks if check not in CHECKS), None):
        raise ToolError(f'there is no check "{unknown}"; {suggest(unknown, CHECKS)}')
    if mount_seconds <= 0:
        raise ToolError("mount_seconds must be above 0, or no mount could answer in time")
    wants_disks = "space" in checks or "inodes" in checks
    disks = survey(paths, mount_seconds, context.deadline) if wants_disks else MountSurvey([], {}, [])
    days_left = _forecasts(disks, context)
    of_disks = []
    for mount in disks.mounts:
        of_disks += [each for each in readings.of_disk(mount, warn, critical) if each.rule in checks]
        if (days := days_left.get(mount.point)) is not None and forecast_days and "space" in checks:
            of_disks.append(readings.of_forecast(mount, days, forecast_days))
    machine = (readings.of_memory(memory_warn) if "memory" in checks else []) + (
        [readings.of_load(load_warn)] if "load" in checks else []
    )
    result = {
        "host": context.settings.environment.host,
        "readings": of_disks + machine,
        "findings": [readings.of_silence(point, why) for point, why in disks.silent.items()],
        "unknown": list(disks.silent) + (list(_samples(context).keys() - days_left.keys()) if disks.problems else []),
        "mounts": [_mount_data(mount, days_left.get(mount.point)) for mount in disks.mounts],
        "state": "\n\n".join(filter(None, [_table(disks, days_left), " ".join(f"{each.title}." for each in machine)])),
    }
    if disks.problems or (wants_disks and not disks.mounts and not disks.silent):
        raise ToolError(
            f"cannot measure {'; '.join(disks.problems) or 'any disk'}; check the var paths", partial=result
        )
    return result


def _samples(context: Context) -> dict[str, list[Sample]]:
    return context.checkpoints.recall(dict[str, list[Sample]]) or {}


def _forecasts(disks: MountSurvey, context: Context) -> dict[str, float | None]:
    now, stored = int(time.time()), _samples(context)
    kept = {point: samples for point, samples in stored.items() if samples and now - samples[-1][0] < 7 * _DAY}
    days_left = {}
    for mount in disks.mounts:
        samples = kept[mount.point] = with_sample(stored.get(mount.point, []), now, mount.used)
        seconds = seconds_until_full([*last_week(samples, now - 1), (now, mount.used)], mount.free)
        days_left[mount.point] = None if seconds is None else seconds / _DAY
    context.checkpoints.keep(kept)
    return days_left


def _mount_data(mount: Mount, days: float | None) -> dict[str, Any]:
    return {
        "mount": mount.point,
        "percent": mount.percent,
        "type": mount.kind,
        "used": mount.used,
        "free": mount.free,
        "inode_percent": mount.inode_percent,
        "days_until_full": days and round(days, 2),
        "paths": mount.named,
    }


def _table(disks: MountSurvey, days_left: dict[str, float | None]) -> str:
    """Padded, so that it reads as a table without being rendered."""
    rows = [["Mount", "Used", "Free", "Inodes", "Full in"]]
    for mount in disks.mounts:
        inodes, days = mount.inode_percent, days_left.get(mount.point)
        later = ["-" if inodes is None else f"{inodes}%", "-" if days is None else readings.time_left(days)]
        rows.append([code_span(mount.point).replace("|", "\\|"), f"{mount.percent}%", byte_size(mount.free), *later])
    rows += [[code_span(point).replace("|", "\\|"), "?", "?", "?", "?"] for point in disks.silent]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows) if rows[2:] else ""

"""The builtin `host.measure`: disks, memory and load, as readings for the change rule."""

import os
import time
from typing import Any

from reach_ci.core.errors import ToolError
from reach_ci.core.markup import code_span
from reach_ci.core.records import Finding
from reach_ci.core.text import byte_size, count, suggest
from reach_ci.toolbox.alerts import Reading
from reach_ci.toolbox.host.forecast import Sample, seconds_until_full, with_sample
from reach_ci.toolbox.host.mounts import Mount, Survey, survey
from reach_ci.tools.context import Context

CHECKS = ("space", "inodes", "memory", "load")

_MARGIN = 3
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
    for check in set(checks) - set(CHECKS) if checks else [""]:
        raise ToolError(f'there is no check "{check}"; {suggest(check, CHECKS)}')
    wants_disks = "space" in checks or "inodes" in checks
    disks = survey(paths, mount_seconds, context.deadline) if wants_disks else Survey([], {}, [])
    days_left = _forecasts(disks, context)
    readings = []
    for mount in disks.mounts:
        readings += [each for each in _disk_readings(mount, warn, critical) if each.rule in checks]
        if (days := days_left.get(mount.point)) is not None and forecast_days and "space" in checks:
            readings.append(_forecast_reading(mount, days, forecast_days))
    machine = (_memory(memory_warn) if "memory" in checks else []) + ([_load(load_warn)] if "load" in checks else [])
    result = {
        "host": os.uname().nodename,
        "readings": readings + machine,
        "findings": [_silent(point, why) for point, why in disks.silent.items()],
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


def _forecasts(disks: Survey, context: Context) -> dict[str, float | None]:
    now, stored = int(time.time()), _samples(context)
    kept = {point: samples for point, samples in stored.items() if samples and now - samples[-1][0] < 7 * _DAY}
    days_left = {}
    for mount in disks.mounts:
        samples = kept[mount.point] = with_sample(stored.get(mount.point, []), now, mount.used)
        seconds = seconds_until_full([*(each for each in samples if each[0] < now), (now, mount.used)], mount.free)
        days_left[mount.point] = None if seconds is None else seconds / _DAY
    context.checkpoints.keep(kept)
    return days_left


def _disk_readings(mount: Mount, warn: float, critical: float) -> list[Reading]:
    shared: dict[str, Any] = {"path": mount.point, "warn": warn, "critical": critical, "margin": _MARGIN}
    free = f"{byte_size(mount.free)} of {byte_size(mount.used + mount.free)} is free."
    readings = [
        Reading(rule="space", title=f"{mount.point} is {mount.percent}% full", body=free, value=mount.percent, **shared)
    ]
    if (percent := mount.inode_percent) is not None:
        title, body = (
            f"{mount.point} has used {percent}% of its inodes",
            f"{mount.inodes_free:,} more files can be made.",
        )
        readings.append(Reading(rule="inodes", title=title, body=body, value=percent, **shared))
    return readings


def _duration(days: float) -> str:
    return f"{days:.0f} days" if days >= 2 else f"{days * 24:.0f} hours" if days * 24 >= 2 else "an hour or so"


def _forecast_reading(mount: Mount, days: float, horizon: float) -> Reading:
    title = f"{mount.point} will be full in {_duration(days)}"
    body = f"If it goes on growing as it has. {byte_size(mount.free)} is free."
    # Fewer days are worse, and a reading counts upwards.
    limits: dict[str, Any] = {"warn": -horizon, "critical": -min(1, horizon), "margin": horizon / 4}
    return Reading(rule="forecast", path=mount.point, title=title, body=body, value=-days, **limits)


def _silent(point: str, why: str) -> Finding:
    body = f"The system said: {why}. Programs that touch it may hang. Check its server and the network."
    return Finding(rule="unresponsive", severity="critical", path=point, title=f"{point} does not answer", body=body)


def _memory(warn: float) -> list[Reading]:
    import psutil

    memory, swap = psutil.virtual_memory(), psutil.swap_memory()
    parts = [("memory", memory.percent, memory.available), *([("swap", swap.percent, swap.free)] if swap.total else [])]
    return [
        Reading(
            rule=rule,
            title=f"{rule.capitalize()} is {percent:.0f}% used",
            body=f"{byte_size(free)} is available.",
            value=percent,
            warn=warn,
            margin=2 * _MARGIN,
        )
        for rule, percent, free in parts
    ]


def _load(warn: float) -> Reading:
    """Over 15 minutes, so that one busy job is no alert."""
    load, cores = os.getloadavg()[2], os.cpu_count() or 1
    return Reading(
        rule="load",
        title=f"Load is {load:.1f} on {count(cores, 'core')}",
        value=load / cores,
        warn=warn,
        margin=warn / 4,
    )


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


def _table(disks: Survey, days_left: dict[str, float | None]) -> str:
    """Padded, so that it reads as a table without being rendered."""
    rows = [["Mount", "Used", "Free", "Inodes", "Full in"]]
    for mount in disks.mounts:
        inodes, days = mount.inode_percent, days_left.get(mount.point)
        later = ["-" if inodes is None else f"{inodes}%", "-" if days is None else _duration(days)]
        rows.append([code_span(mount.point).replace("|", "\\|"), f"{mount.percent}%", byte_size(mount.free), *later])
    rows += [[code_span(point).replace("|", "\\|"), "?", "?", "?", "?"] for point in disks.silent]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows) if rows[2:] else ""

"""What is measured on a machine, in the words and thresholds that the alert rule takes."""

import os
from typing import Any

from reach_ci.alerts.rule import Reading
from reach_ci.core.durations import rough_duration
from reach_ci.core.records import Finding
from reach_ci.core.text import byte_size, count
from reach_ci.host.memory import tightest
from reach_ci.host.mounts import Mount

_MARGIN = 3


def of_disk(mount: Mount, warn: float, critical: float) -> list[Reading]:
    shared: dict[str, Any] = {"path": mount.point, "warn": warn, "critical": critical, "margin": _MARGIN}
    free = f"{byte_size(mount.free)} of {byte_size(mount.used + mount.free)} is free."
    readings = [
        Reading(rule="space", title=f"{mount.label} is {mount.percent}% full", body=free, value=mount.percent, **shared)
    ]
    if (percent := mount.inode_percent) is not None:
        title, body = (
            f"{mount.point} has used {percent}% of its inodes",
            f"{mount.inodes_free:,} more files can be made.",
        )
        readings.append(Reading(rule="inodes", title=title, body=body, value=percent, **shared))
    return readings


def time_left(days: float) -> str:
    return rough_duration(max(days * 86_400, 60))


def of_forecast(mount: Mount, days: float, horizon: float) -> Reading:
    title = f"{mount.label} will be full in {time_left(days)}"
    body = f"If it goes on growing as it has. {byte_size(mount.free)} is free."
    # Fewer days are worse, and a reading counts upwards.
    limits: dict[str, Any] = {"warn": -horizon, "critical": -min(1, horizon), "margin": horizon / 4}
    return Reading(rule="forecast", path=mount.point, title=title, body=body, value=-days, **limits)


def of_silence(point: str, why: str) -> Finding:
    body = f"The system said: {why}. Programs that touch it may hang. Check its server and the network."
    return Finding(rule="unresponsive", severity="critical", path=point, title=f"{point} does not answer", body=body)


def of_memory(warn: float) -> list[Reading]:
    import psutil

    memory, swap = tightest(), psutil.swap_memory()
    limit = f" of the limit of {byte_size(memory.total)}" * memory.is_limit
    parts = [("memory", memory.percent, f"{byte_size(memory.available)}{limit}")]
    parts += [("swap", swap.percent, byte_size(swap.free))] if swap.total else []
    return [
        Reading(
            rule=rule,
            title=f"{rule.capitalize()} is {percent:.0f}% used",
            body=f"{free} is available.",
            value=percent,
            warn=warn,
            margin=2 * _MARGIN,
        )
        for rule, percent, free in parts
    ]


def of_load(warn: float) -> Reading:
    """Over 15 minutes, so that one busy job is no alert."""
    load, cores = os.getloadavg()[2], os.cpu_count() or 1
    return Reading(
        rule="load",
        title=f"Load is {load:.1f} on {count(cores, 'core')}",
        value=load / cores,
        warn=warn,
        margin=warn / 4,
    )

"""Each host's disks, from the samples that disk-check keeps and its latest report."""

import json
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from reach_ci.core.durations import rough_duration
from reach_ci.core.records import Severity, rank, worst
from reach_ci.host.forecast import Sample, last_week
from reach_ci.server.dashboard import chart
from reach_ci.server.dashboard.times import DAY
from reach_ci.store import history, overview
from reach_ci.store.database import Store

_CHARTS_AT_ONCE = 40


class ReportedMount(msgspec.Struct):
    """An entry of a report's `data.mounts`. Its forecast is the one that the alerts go by."""

    mount: str
    percent: int
    used: int
    free: int
    days_until_full: float | None = None


class Disk(NamedTuple):
    """`state` is None where the latest report lacks the mount: it did not answer, or the recipe leaves that out."""

    host: str
    point: str
    samples: list[Sample]
    state: ReportedMount | None
    severity: Severity | None
    run: str

    @property
    def outlook(self) -> str:
        if not self.state:
            return "No forecast"
        if not self.state.free:
            return "Full"
        if self.state.days_until_full is not None:
            return f"Full in {rough_duration(self.state.days_until_full * DAY)}"
        return "No trend to forecast" if self.samples[-1][0] - self.samples[0][0] > DAY else "Too early to forecast"

    @property
    def chart(self) -> chart.Chart:
        if not self.state:
            return chart.draw(self.samples, None, None)
        days = self.state.days_until_full
        return chart.draw(self.samples, self.state.used + self.state.free, None if days is None else days * DAY)


def read(store: Store, host: str | None) -> dict[str, Any]:
    # Several jobs may watch one disk. Of those that still run, the one with most samples has most to show.
    by_merit = sorted(_disks(store), key=lambda disk: (time.time() - disk.samples[-1][0] < 2 * DAY, len(disk.samples)))
    disks = sorted({(disk.host, disk.point): disk for disk in by_merit}.values(), key=_urgency)
    chosen = [disk for disk in disks if host is None or disk.host == host]
    by_host: dict[str, list[Disk]] = {}
    for disk in chosen[: _CHARTS_AT_ONCE if host is None else None]:
        by_host.setdefault(disk.host, []).append(disk)
    return {
        "hosts": sorted({disk.host for disk in disks}),
        "host": host,
        "by_host": by_host,
        "left_out": len(chosen) - sum(map(len, by_host.values())),
    }


def _urgency(disk: Disk) -> tuple[int, float, int, str]:
    days = disk.state.days_until_full if disk.state else None
    percent = disk.state.percent if disk.state else 0
    return -rank(disk.severity or "info"), float("inf") if days is None else days, -percent, disk.point


def _disks(store: Store) -> Iterator[Disk]:
    for checkpoint in overview.disk_samples(store):
        samples = _as(json.loads(checkpoint["value"]), dict[str, list[Sample]])
        if not samples or not (run := overview.latest_report(store, checkpoint["job"])):
            continue
        report = history.result_of(store, run).report
        assert report
        mounts = {each.mount: each for each in _as(report.data.get("mounts"), list[ReportedMount]) or ()}
        for point, stored in samples.items():
            series = last_week(stored, int(checkpoint["saved"]))
            # Samples are kept at intervals, and the report has the very latest.
            if (state := mounts.get(point)) and series and series[-1][0] < int(checkpoint["saved"]):
                series = [*series, (int(checkpoint["saved"]), state.used)]
            findings = [finding for finding in report.findings if finding.path == point]
            if series:
                yield Disk(run["host"], point, series, state, worst(findings) if findings else None, run["id"])


def _as(value: object, kind: Any) -> Any:
    """None for a user's own data that only looks like ours."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        return None

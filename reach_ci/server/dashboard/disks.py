"""Each host's disks, from the samples that disk-check keeps, its latest report and the alerts that stand."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from reach_ci.alerts.listing import ListedAlert, listed
from reach_ci.core.durations import rough_duration
from reach_ci.core.records import Severity, rank
from reach_ci.host.forecast import Sample, last_week
from reach_ci.server.dashboard import chart
from reach_ci.server.dashboard.times import DAY
from reach_ci.store import alerts, history, overview
from reach_ci.store.database import Store

_CHARTS_AT_ONCE = 40
_RULES = ("space", "inodes", "forecast", "unresponsive")


class ReportedMount(msgspec.Struct):
    """An entry of a report's `data.mounts`. Its forecast is the one that the alerts go by."""

    mount: str
    percent: int
    used: int
    free: int
    days_until_full: float | None = None


class Disk(NamedTuple):
    """`state` is None where the latest report lacks the mount: it did not answer, or the recipe leaves that out.

    One that never answered has no `samples`. `alerts` are those of every job that watches it, worst first.
    """

    host: str
    point: str
    samples: list[Sample]
    state: ReportedMount | None
    run: str
    alerts: Sequence[ListedAlert] = ()

    @property
    def severity(self) -> Severity | None:
        return self.alerts[0].alert.severity if self.alerts else None

    @property
    def full_at(self) -> float | None:
        days = self.state.days_until_full if self.state else None
        return None if days is None else self.samples[-1][0] + days * DAY

    @property
    def outlook(self) -> str:
        if not self.state:
            return "No forecast"
        if not self.state.free:
            return "Full"
        if self.full_at is not None:
            left = self.full_at - time.time()
            return f"Full in {rough_duration(left)}" if left > 0 else "Full by now, if the forecast held"
        return "No trend to forecast" if self.samples[-1][0] - self.samples[0][0] > DAY else "Too early to forecast"

    @property
    def reasons(self) -> list[ListedAlert]:
        """The worst of each kind of trouble. A forecast's title ages, and the outlook says it as of now."""
        by_rule: dict[str, ListedAlert] = {}
        for each in self.alerts:
            by_rule.setdefault(each.alert.rule, each)
        return [each for rule, each in by_rule.items() if not (rule == "forecast" and self.full_at)]

    @property
    def chart(self) -> chart.Chart:
        if not self.state:
            return chart.draw(self.samples, None, None)
        days = self.state.days_until_full
        return chart.draw(self.samples, self.state.used + self.state.free, None if days is None else days * DAY)


def read(store: Store, host: str | None) -> dict[str, Any]:
    disks = sorted(_with_alerts(store, _merged(_disks(store))), key=_urgency)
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
    percent = disk.state.percent if disk.state else 0
    return -rank(disk.severity or "info"), disk.full_at or float("inf"), -percent, disk.point


def _merged(as_each_job_has_it: Iterable[tuple[float, Disk]]) -> dict[tuple[str, str], Disk]:
    """Several jobs may watch one disk. The figures are those of the last to look, and the samples those of all."""
    found: dict[tuple[str, str], Disk] = {}
    for saved, disk in sorted(as_each_job_has_it, key=lambda pair: pair[0]):
        if earlier := found.get((disk.host, disk.point)):
            samples = last_week(sorted(dict(earlier.samples + disk.samples).items()), int(saved))
            disk = disk._replace(samples=samples, state=_with_forecast(disk, earlier))
        found[disk.host, disk.point] = disk
    return found


def _with_forecast(disk: Disk, earlier: Disk) -> ReportedMount | None:
    """A job that has only just begun has none, which does not undo that of one that still runs."""
    now = disk.samples[-1][0]
    is_too_early = disk.full_at is None and now - disk.samples[0][0] <= DAY
    if disk.state and is_too_early and earlier.full_at and now - earlier.samples[-1][0] <= DAY:
        return msgspec.structs.replace(disk.state, days_until_full=max(earlier.full_at - now, 0) / DAY)
    return disk.state


def _with_alerts(store: Store, disks: dict[tuple[str, str], Disk]) -> Iterable[Disk]:
    kept_runs = alerts.kept_runs(store)
    for each in listed(store):
        if (point := each.alert.path) and each.alert.rule in _RULES and point.startswith("/"):
            run = each.alert.run if each.alert.run in kept_runs else ""
            disk = disks.get((each.job.host, point)) or Disk(each.job.host, point, [], None, run)
            disks[disk.host, point] = disk._replace(alerts=[*disk.alerts, each])
    return disks.values()


def _disks(store: Store) -> Iterator[tuple[float, Disk]]:
    """Each with the time at which its job last measured it."""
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
            if series:
                yield (
                    checkpoint["saved"] if state else series[-1][0],
                    Disk(run["host"], point, series, state, run["id"]),
                )


def _as(value: object, kind: Any) -> Any:
    """None for a user's own data that only looks like ours."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        return None

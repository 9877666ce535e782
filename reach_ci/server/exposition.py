"""`/metrics`. Every figure comes from the store, so each process gives the same."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate, product

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from reach_ci.alerts import sources
from reach_ci.alerts.listing import listed
from reach_ci.alerts.sweep import sweep
from reach_ci.core.records import SEVERITIES
from reach_ci.store import metrics, queued_runs, schedules
from reach_ci.store.database import Store
from reach_ci.store.metrics import Series

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_PREFIX = "agent_reach_"
# Every label's value is listed, so that a series stands at 0 before its first increase and rate() sees that one.
_COUNTERS = {
    "workflow": ("Runs that have ended", "status", ("success", "error")),
    "model_calls": ("Requests to models", "", ("",)),
    "model_tokens": ("Tokens that models read and wrote", "direction", ("input", "output")),
    "model_cache_tokens": ("Input tokens read from or written to a prompt cache", "direction", ("read", "write")),
}
_HISTOGRAMS = {
    "step_duration_seconds": ("Time of a step, with its retries", "step"),
    "task_tokens": ("Tokens that an agent's task used", ""),
    "task_iterations": ("Iterations of an agent's task", ""),
}


def render(store: Store) -> bytes:
    sweep(store)
    return generate_latest(_StoreCollector(store))


class _StoreCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        counted = defaultdict(float, metrics.read(self._store))
        for name, (meaning, label, values) in _COUNTERS.items():
            counter = CounterMetricFamily(_PREFIX + name, meaning, labels=[label] if label else [])
            for value in values:
                counter.add_metric([value], counted[Series(name, value)])
            yield counter
        yield from (_histogram(name, counted) for name in _HISTOGRAMS)
        yield from self._gauges()

    def _gauges(self) -> Iterator[Metric]:
        pending = queued_runs.pending(self._store).items()
        numbers = {
            status: sum(number for (each, _), number in pending if each == status) for status in ("queued", "running")
        }
        yield _gauge("tasks", "Tasks that have not ended", "status", numbers)
        standings = schedules.standings(self._store)
        successes = {each.label: each.last_success or 0 for each in standings}
        yield _gauge("schedule_last_success_timestamp_seconds", "Last success; 0 for never", "schedule", successes)
        standing = listed(self._store)
        late = {each.alert.key for each in standing if each.alert.source == sources.OVERDUE}
        overdue = {each.label: each.id in late for each in standings}
        yield _gauge("schedule_overdue", "1 if a tick was not started or ended in time", "schedule", overdue)
        tally: Counter[tuple[str, str]] = Counter((each.alert.severity, each.state) for each in standing)
        gauge = GaugeMetricFamily(_PREFIX + "alerts", "Alerts that stand", labels=["severity", "state"])
        for labels in product(SEVERITIES, ("open", "acknowledged", "snoozed")):
            gauge.add_metric(labels, tally[labels])
        yield gauge
        depth, oldest = metrics.outbox_state(self._store)
        yield GaugeMetricFamily(_PREFIX + "outbox_depth", "Messages that wait to be sent", depth)
        age = max(0, time.time() - oldest) if oldest else 0
        yield GaugeMetricFamily(_PREFIX + "outbox_oldest_age_seconds", "How long the oldest has waited", age)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(_PREFIX + name, meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


def _histogram(name: str, counted: defaultdict[Series, float]) -> Metric:
    meaning, label = _HISTOGRAMS[name]
    histogram = HistogramMetricFamily(_PREFIX + name, meaning, labels=[label] if label else [])
    bounds = metrics.BUCKETS[name]
    for value in sorted({series.label for series in counted if series.name == name}) if label else [""]:
        totals = accumulate(counted[Series(name, value, str(bound))] for bound in bounds)
        buckets = list(zip(map(floatToGoString, bounds), totals, strict=True))
        histogram.add_metric([value] if label else [], buckets, counted[Series(name, value, metrics.SUM)])
    return histogram

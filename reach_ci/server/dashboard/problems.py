"""Each kind of thing that can be wrong, read from the store as one record."""

import json
import time
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from reach_ci.core.durations import rough_duration
from reach_ci.core.records import RunResult, Severity
from reach_ci.core.text import count
from reach_ci.server.dashboard.times import DAY, ago
from reach_ci.store import history, outbox, overview
from reach_ci.store.database import Store
from reach_ci.store.overview import Row
from reach_ci.store.schedules import OVERDUE_AFTER_SECONDS, Standing

# Longer than a weekly job's pause.
RECENT_DAYS = 8

_LONGEST_WAIT = 600


class Problem(NamedTuple):
    """`label` is the word on its badge, and `when` the time of `event`. One that `may_be_over` is only last known."""

    label: str
    severity: Severity
    title: str
    detail: str
    where: Sequence[str | None]
    event: str
    when: float | None
    run: str | None
    may_be_over: bool = False

    @property
    def is_old(self) -> bool:
        return self.may_be_over and time.time() - (self.when or 0) > RECENT_DAYS * DAY


def _stored(store: Store, run_id: str) -> tuple[Row, RunResult] | None:
    """None if the run was pruned a moment ago."""
    row = history.exactly(store, run_id)
    return (row, history.result_of(store, row)) if row else None


def open_findings(store: Store, jobs: Sequence[Row]) -> Iterator[Problem]:
    """Those of each job's latest report, and those that the change rule holds open though the report lacks them."""
    remembered: dict[str, list[Row]] = {}
    for checkpoint in overview.standing_findings(store):
        remembered.setdefault(checkpoint["job"], []).append(checkpoint)
    for job in jobs:
        reported = set()
        if job["with_findings"] and (stored := _stored(store, job["with_findings"])):
            row, result = stored
            for finding in result.report.findings if result.report else ():
                reported.add((finding.title, finding.path))
                place = None if finding.title.startswith(finding.place) else finding.place
                where = (place, row["recipe"], row["host"])
                seen = ("seen", row["started"], row["id"])
                yield Problem(finding.severity, finding.severity, finding.title, finding.body, where, *seen, True)
        for checkpoint in remembered.get(job["job"], ()):
            for each in json.loads(checkpoint["value"]).values():
                if "told" in each and (each["title"], each["path"]) not in reported:
                    where = (each["path"], job["recipe"], job["host"])
                    seen = ("still open", checkpoint["saved"], job["id"])
                    yield Problem(each["severity"], each["severity"], each["title"], "", where, *seen, True)


def failed_runs(store: Store, jobs: Sequence[Row]) -> Iterator[Problem]:
    for job in jobs:
        if job["status"] != "ok" and (stored := _stored(store, job["id"])):
            result = stored[1]
            # While its report waits, a run that failed only to deliver is told of as that.
            only_unsent = len(result.errors) == sum(receipt.status == "queued" for receipt in result.deliveries) > 0
            if only_unsent and any(message.status == "queued" for message in outbox.of_run(store, job["id"])):
                continue
            why = "Its process ended before the run did." if job["status"] == "crashed" else "\n".join(result.errors)
            started = ("started", job["started"], job["id"])
            yield Problem(job["status"], "critical", job["recipe"], why, (job["host"],), *started, True)


def late_or_failed(store: Store, schedules: Sequence[Standing]) -> Iterator[Problem]:
    for each in schedules:
        success = f"last succeeded {ago(each.last_success)}" if each.last_success else "never succeeded"
        where = (each.timing, success)
        if each.overdue and each.next_due < time.time() - OVERDUE_AFTER_SECONDS:
            why = "No scheduler has taken its tick. Start one with `agent-reach schedule run`."
            yield Problem("overdue", "critical", each.label, why, where, "due", each.next_due, None)
        elif each.overdue:
            why = f"A tick has {'run' if each.running else 'waited'} for longer than its timeout."
            yield Problem("overdue", "critical", each.label, why, where, "", None, None)
        elif each.last_status and each.last_status != "ok":
            run = each.last_run if each.last_run and history.exactly(store, each.last_run) else None
            ended = ("ended", each.last_finished, run)
            yield Problem(each.last_status, "critical", each.label, each.last_detail or "", where, *ended)


def queued_but_not_run(store: Store, but_for: Collection[str | None]) -> Iterator[Problem]:
    for row in overview.waiting_queued_runs(store, time.time() - _LONGEST_WAIT):
        title = f"{count(row['number'], 'task')} waiting for over {rough_duration(_LONGEST_WAIT)}"
        why = "No server or worker takes this queue, or they cannot keep up."
        where = (f"queue {row['queue'] or 'default'}",)
        yield Problem("waiting", "major", title, why, where, "queued", row["since"], None)
    failed = overview.queued_but_never_begun(store, time.time() - DAY)
    for row in {row["recipe"]: row for row in failed if row["id"] not in but_for}.values():
        title = f"{row['recipe']} could not start"
        yield Problem("failed", "critical", title, row["error"], (), "ended", row["finished"], None)


def undelivered(store: Store) -> Iterator[Problem]:
    """One for each destination that has messages waiting, or has refused its latest."""
    for messages in outbox.in_trouble(store, time.time() - RECENT_DAYS * DAY):
        first, last, number = messages[0], messages[-1], count(len(messages), "report")
        if first.status == "queued":
            tries = f"tried {count(first.attempts, 'time')}" if first.attempts else "not tried yet"
            title = f"{number} waiting for {first.label}"
            yield Problem("waiting", "major", title, first.detail, (tries,), "queued", first.created, first.run)
        else:
            title = f"{last.label} refused {number}"
            yield Problem("refused", "critical", title, last.detail, (), "refused", last.tried, last.run)

"""What a person can do about alerts. Each gives a line that says what was done."""

import time

from reach_ci.alerts.deliveries import note_deliveries
from reach_ci.core.alert_records import Alert, Snooze
from reach_ci.core.errors import UsageError
from reach_ci.core.text import clip, count, suggest
from reach_ci.store import alerts, jobs, outbox, schedules
from reach_ci.store.database import Store
from reach_ci.store.jobs import Job

_SHORTEST_ID = 4


def acknowledge(store: Store, alert_or_job: str) -> str:
    """Of a job, all that stands now."""
    which = _alert_or_job(store, alert_or_job)
    job = which.job if isinstance(which, Alert) else which.id
    with store.transaction():
        jobs.hold(store, job)
        chosen = [which] if isinstance(which, Alert) else alerts.of_job(store, job)
        standing = [alert for alert in chosen if alert.stands]
        for alert in standing:
            alerts.acknowledge(store, alert.id)
    if standing:
        titles = clip("; ".join(alert.title for alert in standing), 1000)
        return f"Acknowledged, so no more reminders unless it gets worse: {titles}"
    return f"It has cleared already: {which.title}" if isinstance(which, Alert) else f"No alert of {which.name} is open"


def snooze(store: Store, alert_or_job: str, seconds: float) -> str:
    """No seconds end a snooze."""
    span = Snooze(time.time(), time.time() + seconds) if seconds else Snooze()
    until = (
        f"is snoozed until {time.strftime('%Y-%m-%d %H:%M', time.localtime(span.until))}"
        if seconds
        else "is no longer snoozed"
    )
    which = _alert_or_job(store, alert_or_job)
    if isinstance(which, Alert):
        alerts.snooze(store, which.id, span)
        return f'"{which.title}" {until}'
    jobs.snooze(store, which.id, span)
    return f"The job {which.name} {until}"


def forget(store: Store, name: str) -> str:
    job = _job(store, name, "job")
    with store.transaction():
        jobs.hold(store, job.id)
        standing = [alert for alert in alerts.of_job(store, job.id) if alert.stands]
        waiting = [message for message in outbox.waiting(store) if message.job == job.id]
        for message in waiting:
            outbox.end(store, message, "failed", "its job was forgotten", has_told=False)
        for each in schedules.standings(store):
            if jobs.of_schedule(each.job_name, each.id, each.recipe, is_shared=store.is_shared).id == job.id:
                schedules.retire(store, each.id)
        jobs.drop(store, job.id)
    note_deliveries(store)
    store.forget_erased()
    what = f"its state, {count(len(standing), 'alert')} and {count(len(waiting), 'unsent message')}"
    return f"Forgot {job.name}: {what}. If it runs again, it starts afresh"


def _alert_or_job(store: Store, name: str) -> Alert | Job:
    return (not _jobs_called(store, name) and _alert(store, name)) or _job(store, name, "alert or job")


def _alert(store: Store, prefix: str) -> Alert | None:
    prefix = prefix.strip().lower()
    found = alerts.starting_with(store, prefix) if len(prefix) >= _SHORTEST_ID and prefix.isalnum() else []
    if found[1:]:
        raise UsageError(f'several alerts start with "{prefix}"; give more of the id')
    return found[0] if found else None


def _jobs_called(store: Store, name: str) -> list[Job]:
    return jobs.called(store, name.strip()) if name.isprintable() else []


def _job(store: Store, name: str, noun: str) -> Job:
    found = _jobs_called(store, name)
    if not found:
        raise UsageError(f'there is no {noun} "{clip(name, 100)}"; {suggest(name, jobs.names(store))}')
    if found[1:]:
        which = ", ".join(f"{job.id} ({job.recipe} on {job.host or 'any host'})" for job in found[:20])
        raise UsageError(f'several jobs are called "{name}"; give the id of one: {which}')
    return found[0]

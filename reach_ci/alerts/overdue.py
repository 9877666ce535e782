"""The alerts of jobs that did not run when they were due: under cron, or in a timetable."""

import time
from collections.abc import Iterator

from reach_ci.alerts import sources
from reach_ci.alerts.keeping import keep_only
from reach_ci.alerts.news import news_of
from reach_ci.core.alert_records import Alert, AlertBook, Audience, Manner
from reach_ci.store import alerts, contacts, due_times, history, jobs, schedules
from reach_ci.store.database import Store
from reach_ci.store.jobs import Job


def note_overdue(store: Store) -> None:
    keep_only(store, sources.OVERDUE, [*_of_schedules(store), *_of_cron_jobs(store)])


def jobs_with_news(store: Store) -> list[Job]:
    """Those that are overdue, with a destination that is owed word of it."""
    if not due_times.is_anything_late(store):
        return []
    note_overdue(store)
    found = {}
    for alert in alerts.standing(store, sources.OVERDUE):
        if job := jobs.find(store, alert.job):
            contact, book = contacts.find(store, job.id), AlertBook(snooze=job.snooze)
            audiences = contact.audiences if contact else [Audience()]
            if any(news_of(alert, alert, each, book, time.time()) not in (None, "standing") for each in audiences):
                found[job.id] = job
    return list(found.values())


def _alert(job: Job, key: str, label: str, why: str, manner: Manner) -> Alert:
    title = f"{label} is overdue"
    return Alert(job=job.id, key=key, rule="overdue", title=title, severity="critical", detail=why, manner=manner)


def _of_schedules(store: Store) -> Iterator[Alert]:
    for each in (each for each in schedules.standings(store) if each.overdue):
        if each.next_due < time.time() - schedules.OVERDUE_AFTER_SECONDS:
            why = "No scheduler has taken its tick. Start one with `agent-reach schedule run`."
        else:
            why = f"A tick has {'run' if each.running else 'waited'} for longer than its timeout."
        job = jobs.of_schedule(each.job_name, each.id, each.recipe, is_shared=store.is_shared)
        jobs.add_if_unknown(store, job)
        yield _alert(job, each.id, each.label, why, "standing" if contacts.find(store, job.id) else "shown")


def _of_cron_jobs(store: Store) -> Iterator[Alert]:
    for name, due in due_times.by_job(store).items():
        if due.is_overdue and (job := jobs.find(store, name)):
            when = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(due.next_due))
            latest = history.latest_of(store, name)
            if latest and store.locks.is_held(history.lock_name(latest)):
                why = f"It was due at {when}, but its run {latest} is still going."
            else:
                cure = "Check cron and its crontab or, if it is retired, drop it with `agent-reach alerts forget`."
                why = f"It was due at {when}, and did not run. {cure}"
            yield _alert(job, "due", job.name, why, "standing")

"""Raise and clear the alerts that no run is there to: of crashes, stuck messages, late schedules and queues."""

import time
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress

from msgspec import structs

from reach_ci.alerts import raising, sources
from reach_ci.alerts.sightings import cleared, seen_again
from reach_ci.core.alert_records import Alert
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import TimedOut
from reach_ci.core.records import fingerprint
from reach_ci.core.text import count
from reach_ci.store import alerts, history, jobs, metrics, outbox, overview, queued_runs, schedules, spare
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError
from reach_ci.store.jobs import Job

# The store's own alerts belong to this job.
STORE_JOB = Job(id=fingerprint("the store"), name="store", is_named=True, is_watched=True)

_LONGEST_WAIT_SECONDS = 600
_LONGEST_OUTAGE_SECONDS = 3600


def sweep(store: Store) -> None:
    """For those who are about to read the alerts. A store on a full disk can still be read."""
    with suppress(StoreError):
        hand_back(store)
        note_crashes(store)
        note_deliveries(store)
        _keep(store, sources.OVERDUE, _overdue(store))
        _keep(store, sources.QUEUE, _unserved_queues(store))


def raise_alert(store: Store, job: Job, alert: Alert) -> None:
    """Raising it again for the same `run` does nothing, even if it has cleared since."""
    now = time.time()
    new = structs.replace(alert, job=job.id, first_seen=now, last_seen=now)
    with store.transaction(alone=False):
        jobs.add_if_unknown(store, job)
        old = next(iter(alerts.starting_with(store, new.id)), None)
        if not (old and old.run and old.run == new.run):
            alerts.save(store, [seen_again(old, new) if old else new], [old] if old else [])


def hand_back(store: Store) -> bool:
    """Whether the spare store is left with nothing. Raises if the real one still cannot be written."""
    if store.is_in_memory or not (other := spare.existing(store.label)):
        return True
    with closing(other):
        if other.query("SELECT 1 FROM job LIMIT 1"):
            spare.hand_back(store, other, last=STORE_JOB.id)
        if is_empty := not other.query("SELECT 1 FROM job LIMIT 1"):
            _keep(store, sources.STORE, [])
        return is_empty


def note_crashes(store: Store) -> None:
    running = [row[0] for row in store.query("SELECT id FROM run WHERE status = 'running'")]
    with store.explaining():
        for run_id in (each for each in running if not store.locks.is_held(history.lock_name(each))):
            # Under its lock, since somebody may be resuming it just now.
            with suppress(TimedOut), store.locks.hold(history.lock_name(run_id), Deadline(0), tidy=True):
                _note_crash(store, run_id)


def _note_crash(store: Store, run_id: str) -> None:
    with store.transaction():
        # A queued run will be taken up again, or was counted when it was given up.
        if not (row := history.mark_crashed(store, run_id)) or queued_runs.find(store, run_id):
            return
        metrics.count_failure(store)
        if row["job"] and not row["result"]:  # With a result, all that it had to say is in the outbox.
            ended = [step.name for step, _ in history.steps(store, run_id).values()]
            detail = "its process was killed" + "".join(f" after step {name}" for name in ended[-1:])
            job = Job(row["job"], row["recipe"], row["recipe"], row["host"])
            raise_alert(store, job, structs.replace(raising.broken_off("crashed", detail), run=run_id))


def note_deliveries(
    store: Store, accepted: Sequence[outbox.OutboxMessage] = (), unconfirmed: Sequence[outbox.OutboxMessage] = ()
) -> None:
    """A job has one alert for each destination that has not taken its messages."""
    stuck: dict[tuple[str, str], list[outbox.OutboxMessage]] = {}
    waiting = outbox.waiting(store)
    tried = {message.address: message for message in reversed(waiting) if message.attempts}
    for message in (each for each in waiting if each.address in tried and each.job):
        stuck.setdefault((message.job, message.audience), []).append(message)
    # Only a message that is accepted shows that the destination works again.
    works = {(message.job, message.audience) for message in accepted}
    doubted = [each for each in alerts.standing(store, sources.DELIVERY) if each.rule == sources.UNCONFIRMED]
    found = [each for each in doubted if (each.job, each.key) not in works]
    for message in unconfirmed:
        found.append(
            _of_message(message, sources.UNCONFIRMED, f"{message.label} did not confirm a message", message.detail)
        )
    found += [_of_backlog(messages, tried[messages[0].address]) for messages in stuck.values()]
    _keep(store, sources.DELIVERY, found)


def _of_message(message: outbox.OutboxMessage, rule: str, title: str, detail: str) -> Alert:
    return Alert(
        job=message.job,
        key=message.audience,
        rule=rule,
        title=title,
        severity="major",
        detail=detail,
        cause=rule,
        run=message.run,
    )


def _of_backlog(messages: Sequence[outbox.OutboxMessage], tried: outbox.OutboxMessage) -> Alert:
    first, number = messages[0], count(len(messages), "message")
    if tried.refusals:
        alert = _of_message(first, "refused", f"{first.label} refused {number}", tried.detail)
        alert, has_lasted = structs.replace(alert, severity="critical"), tried.refusals > 1
    else:
        alert = _of_message(first, "waiting", f"{first.label} has {number} waiting", tried.detail)
        has_lasted = tried.tried - tried.created > _LONGEST_OUTAGE_SECONDS
    # What mends itself by the next try is nothing to tell the other destinations.
    return alert if has_lasted else structs.replace(alert, manner="shown")


def _overdue(store: Store) -> Iterable[Alert]:
    for each in (each for each in schedules.standings(store) if each.overdue):
        if each.next_due < time.time() - schedules.OVERDUE_AFTER_SECONDS:
            why = "No scheduler has taken its tick. Start one with `agent-reach schedule run`."
        else:
            why = f"A tick has {'run' if each.running else 'waited'} for longer than its timeout."
        job = jobs.of_schedule(each.job_name, each.id, each.recipe, is_shared=store.is_shared)
        jobs.add_if_unknown(store, job)
        yield Alert(
            job=job.id,
            key=each.id,
            rule="overdue",
            title=f"{each.label} is overdue",
            severity="critical",
            detail=why,
            manner="shown",
        )


def _unserved_queues(store: Store) -> Iterable[Alert]:
    for row in overview.waiting_queued_runs(store, time.time() - _LONGEST_WAIT_SECONDS):
        jobs.add_if_unknown(store, STORE_JOB)
        title = f"{count(row['number'], 'task')} waiting for over {_LONGEST_WAIT_SECONDS // 60} minutes"
        why = f"No server or worker takes the queue {row['queue'] or 'default'}, or they cannot keep up."
        yield Alert(
            job=STORE_JOB.id,
            key=row["queue"],
            rule="unserved",
            title=title,
            severity="major",
            detail=why,
            manner="shown",
        )


def _keep(store: Store, source: str, found: Iterable[Alert]) -> None:
    """`found` is all that stands of this source, in any job. Nothing is written unless something has changed."""
    now = time.time()
    new = {
        each.id: each
        for each in (structs.replace(each, source=source, first_seen=now, last_seen=now) for each in found)
    }
    standing = {each.id: each for each in alerts.standing(store, source)}

    def gist(alert: Alert) -> tuple[object, ...]:
        return alert.rule, alert.title, alert.detail, alert.manner

    changed = [each for name, each in new.items() if name not in standing or gist(each) != gist(standing[name])]
    gone = [each for name, each in standing.items() if name not in new]
    if changed or gone:
        with store.transaction(alone=False):
            old = {each.id: each for alert in changed for each in alerts.starting_with(store, alert.id)}
            alerts.save(
                store, (seen_again(old[each.id], each) if each.id in old else each for each in changed), old.values()
            )
            alerts.save(store, (cleared(each, now) for each in gone), gone)

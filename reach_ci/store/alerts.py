"""The table of alerts, with what each destination has been told of them."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence

from reach_ci.core.alert_records import Alert, Snooze, Told
from reach_ci.store.database import Store

_COLUMNS = tuple(name for name in Alert.__struct_fields__ if name not in ("snooze", "told"))
_SAVE = (
    f"INSERT INTO alert (id, snoozed_since, snoozed_until, {', '.join(_COLUMNS)})"
    f" VALUES (?, ?, ?{', ?' * len(_COLUMNS)})"
    f" ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _COLUMNS)}"
)
# An audience goes by its key or its shared key, which is its address or starts with its key.
_WAITS = "waiting = ? AND waiting != '' AND (audience IN (?, ?) OR substr(audience, 1, ?) = ?)"


def _alerts(store: Store, condition: str, *values: object) -> list[Alert]:
    rows = store.query(f"SELECT * FROM alert WHERE {condition} ORDER BY first_seen, id", *values)
    told: dict[str, dict[str, Told]] = defaultdict(dict)
    chosen = f"SELECT id FROM alert WHERE {condition}"
    theirs = f"SELECT alert, audience, severity, causes, at, waiting FROM told WHERE alert IN ({chosen})"
    for alert, audience, *rest in store.query(theirs, *values) if rows else ():
        told[alert][audience] = Told(*rest)
    return [
        Alert(
            **{name: row[name] for name in _COLUMNS},
            snooze=Snooze(row["snoozed_since"], row["snoozed_until"]),
            told=told[row["id"]],
        )
        for row in rows
    ]


def live(store: Store, jobs: Sequence[str]) -> list[Alert]:
    """Those that stand, that somebody believes to, or that would be snoozed if they came back."""
    matters = "state != 'cleared' OR snoozed_until > ? OR EXISTS (SELECT 1 FROM told WHERE told.alert = alert.id)"
    return _alerts(store, f"job IN ({', '.join('?' * len(jobs))}) AND ({matters})", *jobs, time.time())


def of_job(store: Store, job: str) -> list[Alert]:
    return _alerts(store, "job = ?", job)


def standing(store: Store, source: str = "") -> list[Alert]:
    return (
        _alerts(store, "state != 'cleared' AND source = ?", source) if source else _alerts(store, "state != 'cleared'")
    )


def kept_runs(store: Store) -> set[str]:
    """Those runs of standing alerts that the history still has."""
    query = "SELECT id FROM run WHERE id IN (SELECT run FROM alert WHERE state != 'cleared')"
    return {row[0] for row in store.query(query)}


def lately_cleared(store: Store, limit: int) -> list[Alert]:
    return _alerts(store, "id IN (SELECT id FROM alert WHERE state = 'cleared' ORDER BY last_seen DESC LIMIT ?)", limit)


def starting_with(store: Store, prefix: str) -> list[Alert]:
    return _alerts(store, "id >= ? AND id < ?", prefix, f"{prefix}~")


def save(store: Store, alerts: Iterable[Alert], before: Iterable[Alert] = ()) -> None:
    """Of what was told, only what differs from `before` is written: a courier may be noting an acceptance just now."""
    earlier = {alert.id: alert.told for alert in before}
    for alert in alerts:
        fields = (getattr(alert, name) for name in _COLUMNS)
        store.query(_SAVE, alert.id, alert.snooze.since, alert.snooze.until, *fields)
        old = earlier.get(alert.id, {})
        for audience in old.keys() - alert.told.keys():
            store.query("DELETE FROM told WHERE alert = ? AND audience = ?", alert.id, audience)
        for audience, told in alert.told.items():
            if told != old.get(audience):
                store.query(
                    "INSERT INTO told (alert, audience, severity, causes, at, waiting) VALUES (?, ?, ?, ?, ?, ?)"
                    " ON CONFLICT (alert, audience) DO UPDATE SET severity = excluded.severity,"
                    " causes = excluded.causes, at = excluded.at, waiting = excluded.waiting",
                    *(alert.id, audience, told.severity, told.causes, told.at, told.waiting),
                )


def note_accepted(store: Store, run_id: str, audience: str, address: str) -> None:
    store.query(f"UPDATE told SET waiting = '', at = ? WHERE {_WAITS}", time.time(), *_for(run_id, audience, address))


def note_never_told(store: Store, run_id: str, audience: str, address: str) -> None:
    store.query(f"DELETE FROM told WHERE {_WAITS}", *_for(run_id, audience, address))


def _for(run_id: str, audience: str, address: str) -> tuple[object, ...]:
    return run_id, audience, address, len(audience) + 1, f"{audience}@"


def acknowledge(store: Store, alert_id: str) -> None:
    store.query("UPDATE alert SET state = 'acknowledged' WHERE id = ? AND state = 'open'", alert_id)


def snooze(store: Store, alert_id: str, span: Snooze) -> None:
    store.query("UPDATE alert SET snoozed_since = ?, snoozed_until = ? WHERE id = ?", span.since, span.until, alert_id)


def drop_of_job(store: Store, job: str) -> None:
    store.query("DELETE FROM alert WHERE job = ?", job)


def prune(store: Store, oldest_kept: float) -> None:
    """A failure stays as long as its job. A finding that nothing has looked at for so long is no longer known."""
    store.query(
        "DELETE FROM alert WHERE last_seen < ? AND (state = 'cleared' OR manner = 'shown' OR source LIKE '/%')",
        oldest_kept,
    )

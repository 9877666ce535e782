"""Schema 3 has one table of alerts. This fills it from the checkpoints and runs that held them before.

It also gives each failed run its cause.

It reads only what schema 2 stored, and writes only what schema 3 has, so it never changes.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

from reach_ci.core.records import fingerprint

Query = Callable[..., list[Any]]

_FAILED_STEPS = "/failed steps"
_OF_THE_RULE = '{"' + "_" * 16 + '":{"severity":%'


def move_alerts(query: Query) -> None:
    its_job = "SELECT job FROM run WHERE run.id = message.run"
    query(f"UPDATE message SET audience = label, job = ({its_job}) WHERE status = 'queued'")
    # Two timetables may each have a schedule of one name. In a shared store, the queue parts them instead.
    if not query("SELECT 1 FROM tick WHERE owner = '' LIMIT 1"):
        earlier = "SELECT 1 FROM schedule AS other WHERE other.name = schedule.name AND other.id < schedule.id"
        query(f"UPDATE schedule SET job_name = id WHERE EXISTS ({earlier} AND other.retired IS NULL)")
    latest = "SELECT * FROM run WHERE job = ? AND status != 'running' ORDER BY started DESC LIMIT 1"
    with_state = "SELECT job FROM checkpoint UNION SELECT job FROM run WHERE id IN (SELECT run FROM message)"
    names = set()
    for (job,) in query(
        f"SELECT job FROM ({with_state}) AS known WHERE job != '' AND job NOT LIKE 'pace-%' ORDER BY job"
    ):
        run = next(iter(query(latest, job)), None)
        recipe, host = (run["recipe"], run["host"]) if run else ("job", "")
        name = f"{recipe}-{job[:6]}" if recipe in names else recipe
        names.add(name)
        query("INSERT INTO job VALUES (?, ?, ?, ?, 0, 1, '', 0, 0, 0)", job, name, recipe, host)
        messages = "SELECT message.status FROM message JOIN run ON run.id = message.run WHERE run.job = ?"
        was_refused = [row[0] for row in query(f"{messages} ORDER BY message.id DESC LIMIT 1", job)] == ["failed"]
        for alert, told_at in (*_findings(query, job), *(_of_run(query, job, run) if run else ())):
            _add(query, job, alert | {"run": run["id"] if run else ""}, None if was_refused else told_at)
    query("DELETE FROM checkpoint WHERE name = ?", _FAILED_STEPS)
    _fill_causes(query)


def _fill_causes(query: Query) -> None:
    """One at a time, as a result may take megabytes."""
    query("UPDATE run SET cause = 'its process was killed' WHERE status = 'crashed'")
    for (run,) in query("SELECT id FROM run WHERE status = 'failed' AND result IS NOT NULL"):
        errors = json.loads(query("SELECT result FROM run WHERE id = ?", run)[0][0]).get("errors", [])
        starts = tuple(f"delivery to {row[0]} failed" for row in query("SELECT label FROM message WHERE run = ?", run))
        only_delivery = bool(errors) and all(error.startswith(starts) for error in errors)
        update = "UPDATE run SET cause = ?, lacks_only_delivery = ? WHERE id = ?"
        query(update, "\n".join(errors)[:2000], int(only_delivery), run)


def _findings(query: Query, job: str) -> Iterator[tuple[dict[str, Any], float | None]]:
    for name, value, saved in query(
        "SELECT name, value, saved FROM checkpoint WHERE job = ? AND value LIKE ?", job, _OF_THE_RULE
    ):
        for key, each in json.loads(value).items():
            alert = {"source": name, "key": key, "rule": "finding", "first_seen": each["told"], "last_seen": saved}
            yield alert | {field: each[field] for field in ("severity", "title", "path")}, each["told"]
        query("DELETE FROM checkpoint WHERE job = ? AND name = ?", job, name)


def _of_run(query: Query, job: str, run: Any) -> Iterator[tuple[dict[str, Any], float | None]]:
    shared = {"source": "run", "severity": "critical", "first_seen": run["started"], "last_seen": run["started"]}
    result = json.loads(run["result"] or "{}")
    details = {step["name"]: step["detail"] for step in result.get("steps", ())}
    for (value,) in query("SELECT value FROM checkpoint WHERE job = ? AND name = ?", job, _FAILED_STEPS):
        for step in json.loads(value):
            what = "the report" if step == "report" and step not in details else f"step {step}"
            yield (
                shared | {"key": what, "rule": "failed", "title": f"{what} failed", "detail": details.get(step, "")},
                run["started"],
            )
    if run["status"] == "crashed" and not result:
        was_told = query("SELECT 1 FROM message WHERE run = ?", run["id"])
        crash = {"key": "crashed", "rule": "crashed", "title": "a run crashed", "cause": "crashed"}
        yield shared | crash, run["started"] if was_told else None


def _add(query: Query, job: str, alert: dict[str, Any], told_at: float | None) -> None:
    alert_id = fingerprint(job, alert["source"], alert["key"])[:12]
    rest = {"id": alert_id, "job": job, "manner": "standing", "remind_seconds": 86_400, "state": "open"}
    row = {"detail": "", "cause": "", "snoozed_since": 0, "snoozed_until": 0} | alert | rest
    query(f"INSERT INTO alert ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values())
    if told_at is not None:
        query("INSERT INTO told VALUES (?, '*', ?, '', ?, '')", alert_id, alert["severity"], told_at)

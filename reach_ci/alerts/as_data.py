"""An alert as programs get it, from `alerts list --format json` and over MCP."""

from datetime import datetime
from typing import Any

from reach_ci.alerts.listing import ListedAlert


def _time(instant: float) -> datetime:
    return datetime.fromtimestamp(int(instant)).astimezone()


def alert_data(listed: ListedAlert) -> dict[str, Any]:
    alert, job = listed
    return {
        "id": alert.id,
        "job": job.name,
        "host": job.host,
        "rule": alert.rule,
        "title": alert.title,
        "detail": alert.detail,
        "path": alert.path,
        "severity": alert.severity,
        "state": listed.state,
        "since": _time(alert.first_seen),
        "last_seen": _time(alert.last_seen),
        "snoozed_until": listed.snoozed_until and _time(listed.snoozed_until),
        "told": sorted(audience for audience, told in alert.told.items() if audience and not told.waiting),
    }

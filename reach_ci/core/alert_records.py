"""Something that needs a person, and what each destination knows of it."""

from typing import Literal

from msgspec import Struct

from reach_ci.core.records import Severity, fingerprint

DAY = 86_400

# A `standing` alert is told when it is new, is worse, has a new cause, still stands and has cleared. A `once` alert
# is told when it is new. A `shown` one is only listed: its recipe's `when` decides what is sent.
Manner = Literal["standing", "once", "shown"]
News = Literal["new", "worse", "new cause", "reminder", "cleared", "past", "standing"]


class Told(Struct, frozen=True):
    """`causes` are parted by spaces. `waiting` names the run whose message the destination has yet to accept."""

    severity: Severity
    causes: str
    at: float
    waiting: str = ""


class Snooze(Struct, frozen=True):
    since: float = 0
    until: float = 0

    def covers(self, now: float) -> bool:
        """One that was set by a clock far in the future mutes nothing."""
        return self.since - DAY < now < self.until


class Alert(Struct, frozen=True, kw_only=True):
    """`source` is what raises and clears it: a step's path, or a part of reach-ci. `run` is the last to have seen it.

    `told` goes by audience, and holds those who believe that it stands.
    """

    job: str = ""
    source: str = ""
    key: str
    rule: str
    title: str
    severity: Severity
    detail: str = ""
    path: str | None = None
    cause: str = ""
    manner: Manner = "standing"
    remind_seconds: float = DAY
    state: Literal["open", "acknowledged", "cleared"] = "open"
    first_seen: float = 0
    last_seen: float = 0
    run: str = ""
    snooze: Snooze = Snooze()
    told: dict[str, Told] = {}

    @property
    def id(self) -> str:
        return fingerprint(self.job, self.source, self.key)[:12]

    @property
    def stands(self) -> bool:
        return self.state != "cleared"


class Audience(Struct, frozen=True):
    """A destination as one job knows it. `key` outlives a new URL, and is empty for whoever reads the run's output.

    Jobs of two projects may mean different things by one key, and never by one `shared_key`.
    """

    key: str = ""
    shared_key: str = ""
    min_severity: Severity = "info"


class AlertBook(Struct, frozen=True):
    """A job's alerts as a run finds them, and who is to hear of them."""

    job: str = ""
    alerts: list[Alert] = []
    audiences: list[Audience] = []
    snooze: Snooze = Snooze()


class Note(Struct, frozen=True, kw_only=True):
    """What one message says of one alert. `is_reported` if the run's own report or errors say it already."""

    id: str
    news: News
    rule: str
    title: str
    severity: Severity
    detail: str
    is_reported: bool = False

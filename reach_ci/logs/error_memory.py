"""What is kept of one log's errors from run to run. These records are a stored format.

Times are steady (see `Timeline`), and a *minute* is such a time divided by 60.
"""

from msgspec import Struct


class Minute(Struct, array_like=True):
    """`start` is the time of its first error."""

    number: int
    start: float
    count: int


class Burst(Struct):
    """`size` is the count of its busiest minute."""

    last_minute: int
    size: int
    is_told: bool = False


class Streak(Struct):
    """Errors that go on. A minute with at least `fewest` puts its end, `until`, off to `quiet` minutes later."""

    until: int
    quiet: int
    fewest: float


class Track(Struct, omit_defaults=True):
    """One kind of error in one log. Its usual rates are errors a minute: `level` for an hour on end, `peak` at once.

    `recent` minutes teach those only when they can no longer turn out to be the start of a streak. `told` is when the
    error came that was last reported. `inherited` is the rate of a flood that the baseline had throughout, which
    becomes the level if it goes on until the minute `lapses`.
    """

    level: float = 0.0
    peak: float = 0.0
    hour: int = 0
    in_hour: float = 0.0
    recent: list[Minute] = []
    burst: Burst | None = None
    earlier_burst: Burst | None = None
    streak: Streak | None = None
    told: float = 0.0
    inherited: float = 0.0
    lapses: int = 0


class Member(Struct, omit_defaults=True):
    """One kind's part in an incident. `first` and `last` are as the log has them, or 0. `example` is redacted."""

    rule: str
    cluster: str
    text: str
    level: str
    code: str
    example: str
    count: int
    first: float
    last: float
    remark: str = ""


class Incident(Struct, omit_defaults=True):
    """`members` go by their track's name, earliest first. It is over once the minute `until` has passed."""

    start: float
    until: int
    members: dict[str, Member]


class ErrorWatch(Struct, omit_defaults=True):
    """`assumed_pace` is the lines a second that an undated baseline's rates rest on, until a run has measured that."""

    tracks: dict[str, Track] = {}
    incident: Incident | None = None
    assumed_pace: float = 0.0

import pickle
from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_ci.core.durations import parse_duration
from reach_ci.core.errors import UsageError
from reach_ci.scheduler.preview import next_times
from reach_ci.scheduler.timing import between, parse_timing
from reach_ci.scheduler.trigger import ScheduleTrigger

ZONES = ["Europe/London", "America/Chicago", "America/Havana", "Australia/Lord_Howe", "Pacific/Chatham"]
DAY = 86_400
START = int(datetime(2028, 1, 1, tzinfo=UTC).timestamp())
END = int(datetime(2029, 1, 1, tzinfo=UTC).timestamp())
# Each expression, and what it means, written out without any parser.
MEANINGS = {
    "30 1 * * *": lambda t: (t.hour, t.minute) == (1, 30),
    "15,45 0-3 * * *": lambda t: t.hour < 4 and t.minute in (15, 45),
    "0 0 * * 7": lambda t: (t.isoweekday(), t.hour, t.minute) == (7, 0, 0),
    "0 2 10 * sun": lambda t: (t.hour, t.minute) == (2, 0) and (t.day == 10 or t.isoweekday() == 7),
    "*/15 * * * *": lambda t: True,
    "*/15 0,3 * * 0": lambda t: t.hour in (0, 3) and t.isoweekday() == 7,
    "0 */3 * * *": lambda t: t.minute == 0 and t.hour % 3 == 0,
}


@cache
def wall_clock(zone):
    """What the clock shows at each quarter of an hour of the year."""
    return [(at, datetime.fromtimestamp(at, ZoneInfo(zone)).replace(tzinfo=None)) for at in range(START, END, 900)]


@cache
def days_near_a_change(zone):
    changes = [at for (_, before), (at, shown) in pairwise(wall_clock(zone)) if (shown - before).seconds != 900]
    return {at // DAY + days for at in [START, *changes] for days in (-1, 0, 1)}


@cache
def first_reached(zone):
    """Each local time, with the instant at which the clock first reaches or passes it."""
    (_, reached), *year = wall_clock(zone)
    quarter, found = timedelta(minutes=15), []
    for at, shown in year:
        while reached < shown:
            found.append((at, reached := reached + quarter))
    return found


def daemon(expression, zone):
    """Cron as its manual tells it: a fixed time is run when the clock first reaches or passes it."""
    times = wall_clock(zone)[1:] if "*" in "".join(expression.split()[:2]) else first_reached(zone)
    return sorted({at for at, shown in times if MEANINGS[expression](shown)})


@pytest.mark.slow
@pytest.mark.parametrize("zone", ZONES)
def test_a_year_of_ticks_is_what_a_cron_daemon_would_fire(zone):
    for expression in MEANINGS:
        expected = daemon(expression, zone)
        trigger = ScheduleTrigger(expression, zone)
        assert list(between(trigger.timing, START, END - 900)) == expected, expression
        # The timer starts afresh from each tick, in a repeated hour too.
        for before, tick in zip([START, *expected], expected, strict=False):
            if tick // DAY not in days_near_a_change(zone):
                continue
            previous = datetime.fromtimestamp(before, ZoneInfo(zone))
            assert trigger.get_next_fire_time(previous, previous).timestamp() == tick, (expression, previous)


@pytest.mark.parametrize(
    ("expression", "days"),
    [
        ("0 6 * * 0", [6, 13, 20]),
        ("0 6 * * 7", [6, 13, 20]),
        ("0 6 * * 2-3", [1, 2, 8]),
        ("0 6 * * SAT,sun", [5, 6, 12]),
        ("0 6 9 * mon", [7, 9, 14]),
        ("0 6 */3 * mon", [7, 28, 4]),
        ("0 6 l * *", [31, 28, 31]),
        ("0 6 * * thu#3", [17, 21, 21]),
        ("@Weekly", [6, 13, 20]),
        ("@monthly", [1, 1, 1]),
    ],
)
def test_days_are_counted_as_cron_counts_them(expression, days):
    assert [date.fromisoformat(each[:10]).day for each in next_times(expression, "UTC", "2030-01-01", 3)] == days


def test_next_prints_times_in_the_zone(folder):
    outcome = folder.reach(
        *("schedule", "next", "30 1 * * *", "--timezone", "europe/lisbon", "--after", "2030-03-30T12:00Z", "--count", 2)
    )
    assert outcome.out == "2030-03-31T02:00:00+01:00\n2030-04-01T01:30:00+01:00\n"
    outcome = folder.reach("schedule", "next", "90m", "--after", "2030-01-01", env={"TZ": "Asia/Tokyo"})
    assert outcome.out.split()[:2] == ["2030-01-01T01:30:00+09:00", "2030-01-01T03:00:00+09:00"]
    outcome = folder.reach("schedule", "next", "@daily", "--after", "2030-01-01", "--count", 1, env={"TZ": "CST-8"})
    assert outcome.out == "2030-01-02T00:00:00+08:00\n"
    outcome = folder.reach("schedule", "next", "0 0 30 2 *")
    assert (outcome.code, outcome.out) == (2, "") and "can never fire" in outcome.err


@pytest.mark.parametrize(
    ("expression", "zone", "words"),
    [
        ("0 0 31 4,6 *", "UTC", "can never fire"),
        ("0 0 */20 * 1#2", "UTC", "can never fire"),
        ("* 2 * 3 0L", "Europe/Berlin", "can never fire, since the clocks"),
        ("60 * * * *", "UTC", '"60" is no minute; write \\*, 0-59'),
        ("0 22-2 * * *", "UTC", "a rising range"),
        ("*/0 * * * *", "UTC", "is no minute"),
        ("* * * *", "UTC", "needs five fields"),
        ("*/5 * * * * *", "UTC", "every: 30s"),
        ("@dayly", "UTC", 'did you mean "@daily"'),
        ("@reboot", "UTC", "no time that can be kept"),
        ("0s", "UTC", "at least 1s"),
        ("every 400d", "UTC", "limit of 366 days"),
        ("@daily", "Europe/Berln", 'did you mean "Europe/Berlin"'),
        ("@daily", "../../etc/passwd", "is unknown"),
    ],
)
def test_what_cannot_be_kept_is_refused(expression, zone, words):
    with pytest.raises(UsageError, match=words):
        next_times(expression, zone, None, 1)


def test_durations():
    assert [parse_duration(each) for each in ("45", "1.5m", "1h30m", "2 Days", "1 h 5 s")] == [
        45,
        90,
        5400,
        172800,
        3605,
    ]


FIELD = st.sampled_from(["*", "1", "2-5", "*/7"]) | st.text("0123*/,-L#w", min_size=1, max_size=4)


@given(st.lists(FIELD, min_size=5, max_size=5), st.sampled_from(ZONES), st.floats(START, END))
def test_any_expression_is_refused_or_only_goes_forward(fields, zone, after):
    try:
        timing = parse_timing(" ".join(fields), ZoneInfo(zone))
    except UsageError:
        return
    found = [after, *islice(timing.after(after), 3)]
    assert len(found) == 4 and found == sorted(set(found))
    assert zone in str(timing)


def test_the_trigger_can_be_kept_in_a_job_store():
    trigger = pickle.loads(pickle.dumps(ScheduleTrigger("0 9 * * 1", "Asia/Kolkata")))
    assert trigger.get_next_fire_time(None, datetime(2030, 1, 1, tzinfo=UTC)) == datetime(2030, 1, 7, 3, 30, tzinfo=UTC)

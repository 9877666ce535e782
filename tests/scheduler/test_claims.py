"""Claims on a real store, with the time given instead of waited for."""

import random
from contextlib import closing
from datetime import UTC
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from reach_ci.runs.request import RunRequest
from reach_ci.scheduler import claims
from reach_ci.scheduler.timing import between, parse_timing
from reach_ci.store import schedules, ticks
from reach_ci.store.opening import open_store

HOUR, DAY = 3600, 86_400
T0 = 1_830_297_600  # 2028-01-01 in UTC.


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    url = request.getfixturevalue("database_url") if request.param == "postgres" else None
    environment = SimpleNamespace(home=tmp_path, get={"AGENT_REACH_DATABASE_URL": url}.get)
    environment.is_from_a_tracked_file = lambda _: False
    with closing(open_store(environment)) as opened:
        yield opened


def added(store, when="1h", now=T0, zone=UTC, **keys):
    usual = {"id": "job@", "name": "job", "origin": "f", "request": RunRequest(recipe="r"), "timeout": 60, "jitter": 0}
    usual |= {"overlap": "skip", "catch_up": "latest", "catch_up_window": DAY, "timing": parse_timing(when, zone)}
    schedule = SimpleNamespace(**usual | keys)
    claims.register(store, [schedule], now)
    return schedule


def claim(store, schedule, now, *, restarted=False):
    found = claims.claim(store, [schedule], now, now if restarted else 0)
    return [((tick.due - T0) / HOUR, tick.status, tick.number) for tick in found]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [(1, "missed", 4), (5, "waiting", 1)]),
        ({"catch_up": "none"}, [(1, "missed", 5)]),
        ({"catch_up": "all"}, [(hour, "waiting", 1) for hour in range(1, 6)]),
        ({"catch_up": "all", "catch_up_window": 2 * HOUR}, [(1, "missed", 3), (4, "waiting", 1), (5, "waiting", 1)]),
    ],
)
def test_catch_up_decides_what_runs_after_downtime(store, keys, expected):
    schedule = added(store, **keys)
    assert claim(store, schedule, T0 + 5.5 * HOUR, restarted=True) == expected
    assert claim(store, schedule, T0 + 5.6 * HOUR, restarted=True) == []


def test_making_up_for_all_ticks_costs_no_new_one(store):
    schedule = added(store, catch_up="all")
    claim(store, schedule, T0 + 2.5 * HOUR, restarted=True)
    assert claim(store, schedule, T0 + 3 * HOUR) == [(3, "waiting", 1)]
    store.query("UPDATE tick SET status = 'ok' WHERE due < ?", T0 + 3 * HOUR)
    assert claim(store, schedule, T0 + 4 * HOUR) == [(4, "skipped", 1)]


def test_a_year_of_downtime_is_counted_and_bounded(store):
    schedule = added(store, "1s", catch_up="all")
    (_, status, number), *rest = claim(store, schedule, T0 + 365 * DAY + 0.5, restarted=True)
    assert (status, number, len(rest)) == ("missed", 365 * DAY - 1000, 1000)
    assert claim(store, schedule, T0 + 365 * DAY + 1.5)[0][1] == "skipped"


def test_a_year_with_outages_accounts_for_each_tick_once(store):
    schedule = added(store, "30 1,2 * * *", zone=ZoneInfo("Europe/Dublin"), catch_up="all", overlap="queue")
    chance, now, found = random.Random(7), T0, []
    while now < T0 + 366 * DAY:
        is_outage = chance.random() < 0.05
        now = now + chance.uniform(0, 4 * DAY) if is_outage else next(schedule.timing.after(now)) + 0.01
        found += claims.claim(store, [schedule], now, now if is_outage else 0)
    expected = list(between(schedule.timing, T0, now))
    assert {tick.status for tick in found} == {"waiting", "missed"}
    for tick in found:
        assert tick.due == expected[0]
        del expected[: tick.number]
    assert expected == []


def test_a_clock_that_is_set_back_repeats_nothing_unless_it_was_far_out(store):
    schedule = added(store, overlap="queue")
    assert claim(store, schedule, T0 + HOUR) == [(1, "waiting", 1)]
    assert claim(store, schedule, T0 + HOUR - 600) == claim(store, schedule, T0 + HOUR + 1) == []
    claim(store, schedule, T0 + 900 * DAY)
    assert claim(store, schedule, T0 + 1.5 * HOUR) == []
    assert claim(store, schedule, T0 + 2 * HOUR) == [(2, "waiting", 1)]


def test_a_new_timing_or_a_long_absence_makes_up_for_nothing(store):
    added(store, "0 20 * * *")
    assert claim(store, added(store, "0 14 * * *", now=T0 + 15 * HOUR), T0 + 15 * HOUR + 1, restarted=True) == []
    store.query("UPDATE schedule SET retired = ?", T0 + 16 * HOUR)
    assert claim(store, added(store, "0 14 * * *", now=T0 + 9 * DAY), T0 + 9 * DAY + 1, restarted=True) == []


def test_overdue_and_the_last_result_come_from_the_store_alone(store):
    schedule = added(store)

    def is_overdue(seconds):
        return schedules.standings(store, T0 + HOUR + seconds)[0].overdue

    assert (is_overdue(60), is_overdue(121)) == (False, True)
    claim(store, schedule, T0 + HOUR)
    assert (is_overdue(121), is_overdue(181)) == (False, True)
    [tick] = ticks.next_in_line(store)
    started = ticks.start(store, tick, "run", "")
    assert ticks.start(store, tick, "again", "") is None
    assert ticks.finish(store, started, "ok", "") and not ticks.finish(store, started, "crashed", "")
    ticks.prune(store, T0 + 36_500 * DAY)
    [standing] = schedules.standings(store, T0 + HOUR + 181)
    assert (standing.last_status, standing.overdue, ticks.recent(store, 9)) == ("ok", False, [])
    assert standing.last_success == standing.last_finished
    schedules.retire(store, schedule.id)
    assert schedules.standings(store) == []


def test_an_interval_goes_on_after_a_clock_that_was_hours_ahead(store):
    interval, fixed = added(store, "1m", overlap="queue"), added(store, "0 1 * * *", id="fixed@", name="fixed")
    claims.claim(store, [interval, fixed], T0 + 2 * HOUR, 0)
    jumps = []
    assert claims.claim(store, [interval, fixed], T0 + 1, 0, jumps.append) == []
    assert [round(each / HOUR) for each in jumps] == [2, 2]
    assert [tick.due - T0 for tick in claims.claim(store, [interval], T0 + 60, 0)] == [60]
    assert claim(store, fixed, T0 + HOUR) == []

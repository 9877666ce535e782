import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reach_ci.host.forecast import last_week, seconds_until_full, with_sample

GB, HOUR, DAY = 10**9, 3600, 86_400
SIZE = 100 * GB
INTERVALS = (300, HOUR, DAY)


def forecasts(use, interval, days=9, seed=0):
    """At each run, the day and the days that are said to be left. `use` gives gigabytes for a day."""
    chance, stored = random.Random(seed), []
    for planned in range(0, int(days * DAY), interval):
        now = planned + chance.randrange(60)
        used = int(use(now / DAY) * GB)
        stored = with_sample(stored, now, used)
        seconds = seconds_until_full([*(each for each in stored if each[0] < now), (now, used)], SIZE - used)
        yield now / DAY, None if seconds is None else seconds / DAY


def spike(day, phase=0.1):
    return 30 * ((day + phase) % 1 < 0.1)


@pytest.mark.parametrize("interval", INTERVALS)
@pytest.mark.parametrize("extra", [lambda _: 0, spike, lambda day: day % 1 * 3], ids=["alone", "spikes", "sawtooth"])
def test_steady_growth_is_found_and_stays_found(interval, extra):
    noise = random.Random(1)
    for day, left in forecasts(lambda day: 20 + 5 * day + extra(day) + noise.gauss(0, 0.1), interval):
        assert left or day < 5
        assert left is None or left == pytest.approx(16 - day, rel=0.25), day


@pytest.mark.parametrize("interval", INTERVALS[:2])
def test_a_runaway_is_found_within_hours(interval):
    for day, left in forecasts(lambda day: 40 + max(day - 3, 0) * 60, interval, days=3.9):
        assert left is None or day > 3
        assert day < 3.3 or left == pytest.approx(4 - day, rel=0.25)


SHAPES = {
    "spikes": lambda day, at, noise: spike(day, at),
    "sawtooth": lambda day, at, noise: (day + at) % 1 * 30,
    "office hours": lambda day, at, noise: min((day + at) % 1 * 3, 1) * 30,
    "burst": lambda day, at, noise: 30 * (day > at),
    "burst of two hours": lambda day, at, noise: 30 * min(max(day - at, 0) * 12, 1),
    "noise": lambda day, at, noise: noise.uniform(0, 0.5),
    "clean-up": lambda day, at, noise: 30 * (day < at),
}


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=6)
@given(interval=st.sampled_from([600, 1800, HOUR, 4 * HOUR, DAY]), seed=st.integers(0, 10**6))
def test_what_is_not_growth_gives_no_forecast_at_any_moment(shape, interval, seed):
    chance = random.Random(seed)
    at = chance.uniform(0, 8)

    def use(day):
        return 55 + SHAPES[shape](day, at, chance) + chance.gauss(0, 0.02)

    assert [(day, left) for day, left in forecasts(use, interval, seed=seed) if left is not None] == []


@pytest.mark.parametrize("interval", INTERVALS)
def test_a_clean_up_ends_a_forecast_at_once(interval):
    series = list(forecasts(lambda day: 50 + 7 * day if day < 6 else 50, interval))
    assert [left for day, left in series if day < 6][-1]
    assert {left for day, left in series if day >= 6} == {None}


def test_samples_stay_few_and_survive_a_wrong_clock():
    stored = []
    for now in range(0, 9 * DAY, 120):
        stored = with_sample(stored, now, 1)
    assert len(stored) < 420
    week = last_week(stored, 9 * DAY)
    for wrong in (DAY, 109 * DAY, 109 * DAY + 3600):
        stored = with_sample(stored, wrong, 2)
    assert last_week(stored, 109 * DAY) == [(109 * DAY, 2)]
    assert with_sample(stored, 9 * DAY, 1)[: len(week)] == week
    assert len(with_sample(stored, 110 * DAY, 2)) == 3

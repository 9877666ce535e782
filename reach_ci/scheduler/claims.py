"""Claim the ticks that have come due, and decide which of them run."""

import random
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import islice

from reach_ci.core.text import count
from reach_ci.scheduler.alerting import of_missed, raise_for
from reach_ci.scheduler.schedule import Schedule
from reach_ci.scheduler.timing import Every, Timing, between
from reach_ci.scheduler.zones import local_time
from reach_ci.store import schedules, ticks
from reach_ci.store.database import Store
from reach_ci.store.ticks import Tick

WAITING_LIMIT = 1000
LATE_SECONDS = 60
# As in cron: a clock that goes back further was wrong, and one that goes back less repeats no fixed time.
CLOCK_CORRECTION_SECONDS = 3 * 3600

_COUNT_LIMIT = 10_000
_LATE = "it makes up for downtime"


def register(store: Store, timetable: Iterable[Schedule], now: float) -> None:
    entries = [
        schedules.ScheduleEntry(
            *(each.id, each.name, each.origin, each.request.recipe),
            *(str(each.timing), each.timeout, _next_due(each.timing, now)),
        )
        for each in timetable
    ]
    schedules.register(store, entries, now)


def claim(
    store: Store,
    due: Sequence[Schedule],
    now: float,
    awake_since: float,
    on_set_back: Callable[[float], None] | None = None,
) -> list[Tick]:
    """The ticks up to `now` that no other scheduler has. Those from before `awake_since` were missed.

    `on_set_back` gets the seconds by which ticks have been claimed ahead of the clock.
    """
    on_time_after = max(awake_since, now - LATE_SECONDS)
    seen = schedules.claimed_until(store, [each.id for each in due])
    found = []
    for schedule in sorted(due, key=lambda each: each.id):
        after = seen.get(schedule.id)
        if after is None:
            register(store, [schedule], now)
        elif after > now + LATE_SECONDS:
            if on_set_back:
                on_set_back(after - now)
            is_held_up = schedule.timing.follows_the_clock and _count(schedule.timing, now, after)[0] > 1
            if is_held_up or after > now + CLOCK_CORRECTION_SECONDS:
                schedules.rewind(store, schedule.id, now, _next_due(schedule.timing, now))
        elif instants := _latest(schedule.timing, after, now):
            found.append((schedule, after, _catch_up(schedule, after, instants, now, on_time_after)))
    if not found:
        return []
    claimed: list[Tick] = []
    lost = []
    with store.transaction():
        line = _Line(store)
        for schedule, after, wanted in found:
            if schedules.claim(store, schedule.id, after, now, _next_due(schedule.timing, now)):
                claimed += [line.join(schedule, tick) for tick in wanted]
                for missed in (tick for tick in wanted if tick.status == "missed"):
                    raise_for(store, schedule, of_missed(missed))
            else:
                lost.append(schedule)
    # The winner's clock may have been a tick behind ours.
    return claimed + (claim(store, lost, now, awake_since) if lost else [])


def claim_now(store: Store, schedule: Schedule, now: float) -> Tick:
    """A tick that another timer asks for. It stands for all up to now, so that none of them is made up for later."""
    timing = schedule.timing
    # The system's timer need not count an interval from the epoch.
    next_due = now + timing.seconds if isinstance(timing, Every) else _next_due(timing, now)
    with store.transaction():
        register(store, [schedule], now)
        seen = schedules.claimed_until(store, [schedule.id])[schedule.id]
        schedules.claim(store, schedule.id, seen, max(seen, now), next_due)
        return _Line(store).join(schedule, _wanted(schedule, now))


def fail_now(store: Store, schedule: Schedule, run_id: str, why: str) -> None:
    with store.transaction():
        if started := ticks.start(store, claim_now(store, schedule, time.time()), run_id, ""):
            ticks.finish(store, started, "failed", why)


@lru_cache(maxsize=256)
def _next_due(timing: Timing, now: float) -> float:
    return next(timing.after(now))


@lru_cache(maxsize=16)
def _latest(timing: Timing, after: float, until: float) -> tuple[float, ...]:
    """No more than can wait. It looks back in growing spans, so a year of downtime is not walked tick by tick."""
    span = 2000.0
    while True:
        found = deque(between(timing, max(after, until - span), until), WAITING_LIMIT)
        if len(found) == WAITING_LIMIT or until - span <= after:
            return tuple(found)
        span *= 4


@lru_cache(maxsize=256)
def _count(timing: Timing, after: float, until: float) -> tuple[int, bool]:
    """How many ticks there were, and whether counting was given up."""
    if isinstance(timing, Every):
        return int(until // timing.seconds - after // timing.seconds), False
    number = sum(1 for _ in islice(between(timing, after, until), _COUNT_LIMIT))
    return number, number == _COUNT_LIMIT


def _catch_up(
    schedule: Schedule, after: float, instants: Sequence[float], now: float, on_time_after: float
) -> list[Tick]:
    """The ticks that should run, behind one that stands for those that will not."""
    oldest = min(now - schedule.catch_up_window, on_time_after) if schedule.catch_up == "all" else on_time_after
    runs = [each for each in instants if each > oldest]
    if not runs and schedule.catch_up == "latest":
        runs = [instants[-1]]
    wanted = [_wanted(schedule, each, _LATE if each <= on_time_after else "") for each in runs]
    if len(runs) == len(instants) < WAITING_LIMIT:
        return wanted
    timing = schedule.timing
    number, is_more = _count(timing, after, runs[0] - 1 if runs else now)
    first = _next_due(timing, after)
    detail = f"no scheduler was running for {'at least ' * is_more}{count(number, 'tick')}"
    missed = Tick(schedule.id, first, "missed", number, f"{detail} from {local_time(first, timing.zone)}")
    return [missed, *wanted] if number else wanted


def _wanted(schedule: Schedule, due: float, detail: str = "") -> Tick:
    return Tick(schedule.id, due, "waiting", detail=detail, ready=due + random.uniform(0, schedule.jitter))


class _Line:
    """The ticks that wait or run, within one transaction."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting = ticks.waiting_counts(store)
        self._catching_up = ticks.waiting_because(store, _LATE)
        self._running = {tick.schedule for tick in ticks.running(store)}

    def join(self, schedule: Schedule, tick: Tick) -> Tick:
        tick = tick._replace(claimed=time.time())
        if tick.status == "waiting":
            if tick.detail == _LATE:
                self._catching_up.add(schedule.id)
            if obstacle := self._obstacle(schedule, tick):
                tick = tick._replace(status="skipped", detail=obstacle)
            else:
                self._waiting[schedule.id] += 1
        ticks.add(self._store, tick)
        return tick

    def _obstacle(self, schedule: Schedule, tick: Tick) -> str:
        if self._waiting[schedule.id] >= WAITING_LIMIT:
            return f"the limit of {WAITING_LIMIT:,} ticks are waiting"
        # Making up for old ticks must not cost new ones.
        if schedule.overlap == "queue" or (schedule.catch_up == "all" and schedule.id in self._catching_up):
            return ""
        # A late tick waits its turn, since the run in its way is likely a dead scheduler's.
        if schedule.id in self._running and tick.detail != _LATE:
            return "the run before it had not ended"
        return "the tick before it had not started" if self._waiting[schedule.id] else ""

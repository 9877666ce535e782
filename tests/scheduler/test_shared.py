"""Several schedulers and workers on a real PostgreSQL."""

import shlex
from contextlib import closing
from itertools import pairwise

import pytest

from reach_ci.core.errors import TimedOut
from tests.fakes.postgres import ask
from tests.scheduler.support import HOLD, NEVER, entry, lines, timetable
from tests.store.support import Inbox
from tests.support import wait_until
from tests.workers.fleet import Calls, Fleet


@pytest.fixture
def fleet(folder, serve, database_url):
    with closing(Fleet(folder, database_url, serve(Calls()))) as fleet:
        yield fleet


def ticks(fleet, name):
    return ask(fleet.url, "SELECT due, status, run FROM tick WHERE schedule LIKE ? ORDER BY due", f"{name}@%")


def test_each_tick_becomes_one_task_through_a_kill_and_an_outage(folder, fleet, start, postgres):
    def done():
        return [run for _, status, run in ticks(fleet, "job") if status == "ok"]

    timetable(folder, entry(do="echo >> ran", overlap="queue", catch_up="all"))
    fleet.start()
    first, *others = (start(wait=False) for _ in range(3))
    for scheduler in (first, *others):
        scheduler.wait_for("Running ")
    wait_until(lambda: len(done()) >= 2, 60)
    first.kill()
    postgres.stop(crash=True)
    postgres.start()
    before = len(ticks(fleet, "job"))
    wait_until(lambda: len(done()) >= before + 2, 90)
    for scheduler in others:
        scheduler.stop()
    fleet.wait_for_all()
    found = ticks(fleet, "job")
    assert {later[0] - earlier[0] for earlier, later in pairwise(found)} == {1}
    submitted = {run for _, _, run in found} - {None}
    assert set(ask(fleet.url, "SELECT id, status FROM task")) == {(run, "ok") for run in submitted}
    assert len(lines(folder, "ran")) == len(submitted)


def test_pinning_overlap_timeout_and_the_last_result(folder, fleet, start):
    pinned = entry("pinned", HOLD, queue="web-1")
    mimic = shlex.join(["echo", str(TimedOut(30))]) + " >&2; exit 4"
    timetable(folder, pinned, entry("slow", "sleep 300", timeout=1), entry("once", mimic, timeout=30, **NEVER))
    fleet.start()
    scheduler = start()
    scheduler.wait_for("slow: timeout")
    scheduler.wait_for("pinned: skipped")
    assert lines(folder, "started") == []
    folder.write({"go": ""})
    fleet.start(env={"AGENT_REACH_HOST": "web-1"})
    scheduler.wait_for("pinned: ok")
    assert folder.reach("schedule", "fire", "once").code == 1
    rows = folder.reach("schedule", "list", "--format", "json").json
    assert [row["last"]["status"] for row in rows] == ["ok", "timeout", "failed"]


def test_a_task_that_no_worker_could_carry_out_is_told_of(folder, fleet, start, serve):
    inbox = serve(Inbox())
    to = {"to": inbox.to()[1], "queue": "web-1"}
    timetable(folder, entry("lost", recipe="nowhere.yaml", **to), entry("deadly", **to, timeout=9))
    scheduler = start()
    wait_until(lambda: ask(fleet.url, "UPDATE task SET attempts = 5 WHERE timeout = 9 RETURNING id"))
    fleet.start(env={"AGENT_REACH_HOST": "web-1"})
    scheduler.wait_for("deadly: crashed")
    scheduler.wait_for("lost: failed", 2)
    scheduler.stop()
    given_up, lost = sorted(error for message in inbox.taken for error in message["errors"])
    assert "died 5 times" in given_up and "nowhere.yaml" in lost


def test_each_host_keeps_its_own_pinned_schedule(folder, fleet, start):
    for host in ("web-1", "web-2"):
        timetable(folder, entry("disk", queue=host, **NEVER))
        start(env={"AGENT_REACH_HOST": host}).stop()
    assert ask(fleet.url, "SELECT id FROM schedule WHERE retired IS NULL ORDER BY id") == [
        ("disk@web-1",),
        ("disk@web-2",),
    ]

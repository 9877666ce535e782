"""Real schedulers, with ticks a second apart."""

import signal
import sqlite3
import time
from contextlib import closing
from itertools import pairwise

import psutil

from tests.scheduler.support import FAMILY, HOLD, NEVER, are_gone, entry, family, lines, overdue, ticks, timetable
from tests.store.support import DOWN, Inbox, gauge, sql, store_file
from tests.support import Folder, wait_until


def test_a_hundred_due_at_once_all_run_within_the_bound(folder, start):
    timetable(folder, *(entry(f"job{number}", f"echo {number} >> ran", **NEVER) for number in range(100)))
    overdue(folder, start)
    start("--concurrency", 4).wait_for(": ok", 100)
    assert sorted(map(int, lines(folder, "ran"))) == list(range(100))
    spans = [(tick["started"], tick["finished"]) for tick in ticks(folder, "job%", "ok")]
    assert max(sum(begin <= at < end for begin, end in spans) for at, _ in spans) == 4


def test_overlap_skips_or_queues(folder, start):
    timetable(folder, entry("skips", HOLD), entry("queues", HOLD + " ", overlap="queue"))
    scheduler = start()
    scheduler.wait_for("skips: skipped", 2)
    wait_until(lambda: len(lines(folder, "started")) == 2)
    held = [tick["due"] for tick in ticks(folder, "queues")]
    folder.write({"go": ""})
    scheduler.wait_for("queues: ok", len(held))
    done = ticks(folder, "queues", "ok")
    assert len(held) >= 3 and [tick["due"] for tick in done][: len(held)] == held
    assert all(first["finished"] <= second["started"] for first, second in pairwise(done))
    assert "skipped in the last day" in folder.reach("schedule", "list").out
    assert "the run before it had not ended" in folder.reach("schedule", "ticks", "skips").out


def test_jitter_delays_each_tick_by_its_own_amount(folder, start):
    timetable(folder, *(entry(f"job{number}", jitter=0.9) for number in range(6)))
    start().wait_for(": ok", 6)
    done = ticks(folder, "job%", "ok")
    assert all(tick["due"] < tick["ready"] <= min(tick["due"] + 0.9, tick["started"]) for tick in done)
    assert len({tick["ready"] for tick in done}) == len(done)


def test_edits_are_taken_up_and_a_broken_one_loses_no_tick(folder, start):
    def write(word, *others):
        timetable(folder, entry(do=f"echo {word} >> ran", overlap="queue"), *others)

    write("old", entry("leaves"))
    scheduler = start()
    scheduler.wait_for("job: ok")
    folder.write({"agent_reach.yaml": "schedules:\n  - name: [\n"})
    scheduler.wait_for("the old one goes on:\nagent_reach.yaml:")
    scheduler.wait_for("job: ok", scheduler.log.count("job: ok") + 2)
    write("new", entry("joins"))
    scheduler.wait_for("joins: ok")
    scheduler.process.send_signal(signal.SIGHUP)
    scheduler.wait_for("Reloaded", 2)
    wait_until(lambda: "new" in lines(folder, "ran"))
    scheduler.stop()
    found = ticks(folder)
    assert {later["due"] - earlier["due"] for earlier, later in pairwise(found)} == {1}
    assert {tick["status"] for tick in found} <= {"ok", "waiting"}
    assert sql(folder, "SELECT name FROM schedule WHERE retired IS NOT NULL") == [("leaves",)]


def test_sigterm_lets_a_run_finish_and_starts_no_other(folder, start):
    timetable(folder, entry(do=HOLD, overlap="queue"))
    scheduler = start()
    wait_until(lambda: lines(folder, "started") and ticks(folder, status="waiting"))
    scheduler.process.terminate()
    scheduler.wait_for("Waiting up to 30 s for 1 run")
    folder.write({"go": ""})
    assert scheduler.process.wait(30) == 0
    first, second, *_ = ticks(folder)
    assert (first["status"], second["status"], len(lines(folder, "ended"))) == ("ok", "waiting", 1)
    start().wait_for("job: ok")
    assert ticks(folder)[1]["status"] == "ok"


def test_past_the_grace_the_whole_tree_is_ended(folder, start):
    timetable(folder, entry(do=FAMILY))
    scheduler = start("--grace", 0.2)
    run, step = family(folder)
    scheduler.stop()
    wait_until(lambda: are_gone([run, *step]))
    assert ticks(folder)[0]["status"] == "stopped"


def test_the_outbox_is_drained_with_no_tick(folder, start, serve):
    inbox = serve(Inbox())
    inbox.will(DOWN)
    assert gauge(folder, *inbox.to(), level=90).code == 1
    inbox.will(None)
    sql(folder, "UPDATE message SET attempts = 9, created = ?1, tried = ?1 + 9", time.time() - 20)
    timetable(folder, entry(**NEVER))
    start("--alive-file", "alive").wait_for("Sent 1 message that had been waiting")
    assert len(inbox.taken) == 1 and (folder.path / "alive").exists()


def test_a_store_that_fails_for_a_while_loses_no_tick(folder, start):
    timetable(folder, entry(overlap="queue"))
    scheduler = start()
    scheduler.wait_for("job: ok")
    with closing(sqlite3.connect(store_file(folder), isolation_level=None, timeout=30)) as db:
        db.execute("CREATE TRIGGER full BEFORE INSERT ON tick BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
        scheduler.wait_for("go on from memory")
        scheduler.wait_for("job: ok", scheduler.log.count("job: ok") + 2)
        db.execute("DROP TRIGGER full")
    scheduler.wait_for("working again")
    scheduler.wait_for("job: ok", 4)
    assert {later["due"] - earlier["due"] for earlier, later in pairwise(ticks(folder))} == {1}
    assert scheduler.log.count("go on from memory") == 1


def test_two_projects_with_one_home_may_use_the_same_name(folder, start):
    other = Folder(folder.path.with_name("other"), folder.home)
    for each in (folder, other):
        timetable(each, entry(do="echo >> ran"))
        start(within=each, wait=False)
    wait_until(lambda: lines(folder, "ran") and lines(other, "ran"), 60)
    assert sql(folder, "SELECT COUNT(*) FROM schedule WHERE retired IS NULL") == [(2,)]


def test_an_alive_file_that_cannot_be_touched_is_told_once_and_stops_no_tick(folder, start):
    timetable(folder, entry(do="rm -rf live"))
    (folder.path / "live").mkdir()
    scheduler = start("--alive-file", "live/ok")
    scheduler.wait_for("Cannot touch")
    scheduler.wait_for("job: ok", scheduler.log.count("job: ok") + 2)
    assert scheduler.log.count("Cannot touch") == 1


def test_in_a_rush_a_process_takes_the_next_run_only_after_one_that_ended_well(folder, start):
    scripts = (f"echo $PPID {number % 3} >> ran; test {number % 3} != 0" for number in range(12))
    timetable(folder, *(entry(f"job{number}", script, **NEVER) for number, script in enumerate(scripts)))
    overdue(folder, start)
    scheduler = start("--concurrency", 1)
    scheduler.wait_for(": ok", 8)
    scheduler.wait_for(": failed", 4)
    ran = [line.split() for line in lines(folder, "ran")]
    assert len({pid for pid, _ in ran}) < len(ran) == 12
    assert all(pid != next_pid for (pid, rest), (next_pid, _) in pairwise(ran) if rest == "0")
    wait_until(lambda: not any(psutil.pid_exists(int(pid)) for pid, _ in ran))


def test_a_run_in_a_process_that_was_used_before_has_its_own_timeout(folder, start):
    first = entry("a", "echo $PPID >> ran", timeout="1h", **NEVER)
    timetable(folder, first, entry("b", FAMILY, timeout="2s", **NEVER))
    overdue(folder, start)
    scheduler = start("--concurrency", 1)
    _, step = family(folder)
    scheduler.wait_for("b: timeout")
    scheduler.wait_for("a: ok")
    wait_until(lambda: are_gone(step))

"""`kill -9`, of each process in turn."""

import random
import time
from itertools import pairwise

import psutil

from tests.scheduler.support import FAMILY, JOB, NEVER, are_gone, entry, family, lines, ticks, timetable
from tests.store.support import runs, sql
from tests.support import wait_until

ONCE = f"[ -e pids ] && exit; {FAMILY}"


def test_two_schedulers_killed_at_random_double_and_miss_nothing(folder, start):
    names = [f"job{number}" for number in range(3)]
    timetable(folder, *(entry(name, f"sleep 0.2; echo >> {name}", overlap="queue", catch_up="all") for name in names))
    chance, pair = random.Random(3), [start(wait=False), start()]
    pair[0].wait_for("Running ")
    for _ in range(6):
        # Mostly just after a tick, while it is being claimed, started or run.
        time.sleep(1 - time.time() % 1 + chance.choice([0.001, 0.004, 0.02, 0.1, 0.6]))
        victim = chance.randrange(2)
        pair[victim].kill()
        pair[victim] = start()
    until = time.time()
    wait_until(lambda: sql(folder, "SELECT MIN(claimed) FROM schedule")[0][0] > until, 60)
    wait_until(lambda: all(tick["finished"] for tick in ticks(folder, "job%") if tick["due"] <= until), 60)
    for scheduler in pair:
        scheduler.stop()
    for name in names:
        found = ticks(folder, name)
        statuses = [tick["status"] for tick in found]
        assert len(found) >= 6 and {later["due"] - earlier["due"] for earlier, later in pairwise(found)} == {1}
        # On a loaded machine, a run may not end in the second that it outlives its scheduler.
        assert set(statuses) <= {"ok", "crashed", "waiting"}
        assert 0 <= len(lines(folder, name)) - statuses.count("ok") <= statuses.count("crashed")
    began = {tick["run"] for tick in ticks(folder, "job%")} - {None}
    assert {run_id for (run_id,) in sql(folder, "SELECT id FROM run")} == began


def test_a_killed_scheduler_leaves_no_process_and_its_restart_marks_the_crash(folder, start):
    timetable(folder, entry(do=ONCE))
    scheduler = start()
    _, step = family(folder)
    everything = psutil.Process(scheduler.process.pid).children(recursive=True)
    scheduler.kill()
    wait_until(lambda: are_gone([*everything, *step]))
    start().wait_for("job: ok")
    assert ticks(folder)[0]["status"] == runs(folder)[-1]["status"] == "crashed"


def test_a_killed_run_or_launcher_leaves_no_process_and_the_ticks_go_on(folder, start):
    timetable(folder, entry(do=ONCE))
    scheduler = start()
    for number, victim in enumerate((lambda run: run, psutil.Process.parent), 1):
        run, step = family(folder)
        victim(run).kill()
        wait_until(lambda: are_gone([run, *step]))  # noqa: B023
        scheduler.wait_for("job: crashed", number)
        scheduler.wait_for("job: ok", scheduler.log.count("job: ok") + 1)
        folder.write({"pids": None} if number == 1 else {})


def test_a_tick_whose_run_never_began_is_run_after_all(folder, start):
    timetable(folder, entry(do="echo >> ran"))
    scheduler = start()
    [launcher] = psutil.Process(scheduler.process.pid).children()
    scheduler.wait_for("job: ok")
    launcher.suspend()
    wait_until(lambda: ticks(folder, status="running") and ticks(folder, status="skipped"))
    [stuck] = ticks(folder, status="running")
    scheduler.kill()
    launcher.kill()
    start()
    wait_until(lambda: stuck["due"] in [tick["due"] for tick in ticks(folder, status="ok")])


def test_a_plain_run_that_is_killed_leaves_no_step_running(folder):
    folder.write({"job.yaml": JOB})
    with folder.start("recipe", "run", "job.yaml", "--var", f"do={FAMILY}") as process:
        _, step = family(folder)
        process.kill()
    wait_until(lambda: are_gone(step))


def test_a_server_that_a_finished_step_left_outlives_the_kill(folder):
    steps = '    - {name: serve, tool: sh, input: {args: ["sleep 300 >/dev/null 2>&1 & echo $! > server"]}}\n'
    folder.write({"job.yaml": JOB.replace("  steps:\n", f"  steps:\n{steps}")})
    with folder.start("recipe", "run", "job.yaml", "--var", f"do={FAMILY}") as process:
        _, step = family(folder)
        process.kill()
    server = psutil.Process(int(lines(folder, "server")[0]))
    wait_until(lambda: are_gone(step))
    assert not are_gone([server])
    server.kill()


def test_fire_skips_beside_a_live_run_and_is_not_blocked_by_a_killed_one(folder):
    timetable(folder, entry(do=ONCE, **NEVER))
    with folder.start("schedule", "fire", "job") as first:
        run, step = family(folder)
        launcher = run.parent()
        outcome = folder.reach("schedule", "fire", "job", "--quiet")
        first.kill()
    assert (outcome.code, outcome.err) == (1, "[ERROR] job: skipped: the run before it had not ended\n")
    wait_until(lambda: are_gone([launcher, run, *step]))
    timetable(folder, entry(do=ONCE, jitter="300d", **NEVER))
    with folder.start("schedule", "fire", "job") as second:
        wait_until(lambda: ticks(folder, status="waiting"))
        second.kill()
    assert folder.reach("schedule", "fire", "job", "--now").code == 0
    crashed, *others = ticks(folder)
    assert [tick["status"] for tick in (crashed, *others)] == ["crashed", "skipped", "ok", "skipped"]
    assert folder.reach("history", "resume", crashed["run"]).code == 0

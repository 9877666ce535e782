"""What is said of a watched command: failures, slow runs and runs that never came."""

import json
import time

import pytest

from tests.cron.support import latest_run, make_late, rules, stored_bytes, watched
from tests.scheduler.support import NEVER, Scheduler, entry, timetable
from tests.store.support import sql
from tests.support import made_up, wait_until

NOISY = "seq 5000; echo 'ERROR: table orders is corrupt'; seq 5000; echo 'warning: old option' >&2; exit 3"


def test_a_failure_a_new_cause_and_the_recovery_are_each_told_once(folder, inbox):
    scripts = ["true", NOISY, NOISY, "echo 'no space left' >&2; exit 1", "true", "true"]
    assert {watched(folder, script, *inbox.to()).everything for script in scripts} == {""}
    assert [title.split(" on ")[0] for title in inbox.titles] == ["backup failed", "backup failed", "backup recovered"]
    first, second, _ = map(json.dumps, inbox.taken)
    assert "table orders is corrupt" in first and "history logs" in first and "\\n2500\\n" not in first
    assert "no space left" in second


def test_other_progress_before_the_same_error_is_no_new_cause(folder, inbox):
    for word in ("apples", "pears"):
        watched(folder, f"yes copying {word} | head -9; seq 3; echo 'write error: disk full' >&2; exit 1", *inbox.to())
    assert len(inbox.taken) == 1


def test_with_no_destination_the_same_is_printed_for_cron_to_mail(folder):
    said = [watched(folder, script).everything for script in ("echo fine", NOISY, NOISY, "true", "true")]
    assert [text.split(" on ")[0] for text in said] == ["", "backup failed", "", "backup recovered", ""]
    assert "table orders is corrupt" in said[1]


def test_a_run_that_takes_far_longer_than_usual_is_a_finding(folder, inbox):
    def run(script):
        return watched(folder, script, *inbox.to(), env={"SLOW_MARGIN": "0.2"})

    run("true")
    sql(folder, "UPDATE checkpoint SET value = '[0.01, 0.01, 0.01, 0.01]'")
    assert run("sleep 0.3").code == 0
    assert rules(folder) == [("backup", "slow")]
    assert ["slow run" in title for title in inbox.titles] == [True]


def test_a_command_line_is_never_stored(folder):
    word = made_up(9)
    assert watched(folder, f"false {word}").code == 1
    assert word.encode() not in stored_bytes(folder)
    assert folder.reach("history", "resume", latest_run(folder)).code == 2


@pytest.mark.usefixtures("either_store")
def test_any_other_run_tells_a_late_jobs_own_destinations_once(folder, inbox):
    def on_time():
        return watched(folder, "true", "--every", "1d", "--to", "webhook=${HOOK}", env={"HOOK": url})

    url = inbox.to()[1].partition("=")[2]
    on_time()
    watched(folder, "true", name="other")
    assert inbox.taken == []
    make_late(folder)
    assert [watched(folder, "true", name="other").everything for _ in range(2)] == ["", ""]
    assert ["backup is overdue" in title for title in inbox.titles] == [True]
    assert inbox.token.encode() not in stored_bytes(folder)
    on_time()
    assert "cleared" in inbox.titles[1] and len(inbox.taken) == 2 and rules(folder) == []


def test_a_late_job_with_no_destination_is_printed_once(folder):
    watched(folder, "true", "--every", "1h")
    make_late(folder)
    assert ["backup is overdue" in watched(folder, "true", name="b").err for _ in range(2)] == [True, False]
    watched(folder, "true")
    assert sql(folder, "SELECT * FROM due_time") == [] and rules(folder) == []


def test_cron_gives_the_due_time_in_its_zone(folder):
    watched(folder, "true", "--cron", "15 2 * * *", "--grace", "5m", env={"CRON_TZ": "Asia/Tokyo"})
    [(due, grace)] = sql(folder, "SELECT next_due, grace FROM due_time")
    assert (time.gmtime(due)[3:5], grace) == ((17, 15), 300) and 0 < due - time.time() <= 86_400


def test_the_scheduler_notices_a_late_job(folder, inbox):
    watched(folder, "true", "--every", "1d", *inbox.to())
    make_late(folder)
    timetable(folder, entry(**NEVER))
    scheduler = Scheduler(folder)
    try:
        wait_until(lambda: inbox.taken, 60)
    finally:
        scheduler.kill()
    assert "backup is overdue" in inbox.titles[0]


def test_the_server_notices_a_late_job(folder, inbox):
    watched(folder, "true", "--every", "1d", *inbox.to())
    make_late(folder)
    with folder.start("serve", "--expose", "disk-check", "--port", "0") as server:
        try:
            wait_until(lambda: inbox.taken or server.poll() is not None, 60)
        finally:
            server.terminate()
        assert ["backup is overdue" in title for title in inbox.titles] == [True], server.stderr.read()


def test_a_schedule_whose_scheduler_is_gone_is_told_though_it_never_ran(folder, inbox):
    timetable(folder, entry("yearly", to=inbox.to()[1], **NEVER))
    scheduler = Scheduler(folder)
    scheduler.wait_for("Running ")
    scheduler.stop()
    sql(folder, "UPDATE schedule SET next_due = ?", time.time() - 600)
    for _ in range(2):
        watched(folder, "true")
    assert ["yearly is overdue" in title for title in inbox.titles] == [True]


@pytest.mark.parametrize(
    "options", [["--every", "1d", "--cron", "@daily"], ["--grace", "1h"], ["--every", "0"], ["--cron", "61 * * * *"]]
)
def test_a_wrong_option_runs_nothing(folder, options):
    assert watched(folder, "touch ran", *options).code == 2 and not (folder.path / "ran").exists()

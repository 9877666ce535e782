"""Who hears of a run that hangs, dies or cannot begin, or whose store or output fails."""

import re

import pytest

from tests.fakes.server import Response
from tests.scheduler.support import FAMILY, JOB, NEVER, entry, family, overdue, ticks, timetable
from tests.store.support import DOWN, GAUGE, Inbox, gauge, runs, sql, store_file, stored_bytes, with_own_mounts
from tests.support import COMMAND, wait_until

DIES = "[ -e mended ] || kill -9 $PPID"


def test_a_run_that_hangs_or_dies_is_told_of_and_harms_no_other(folder, start, serve):
    monitor, inbox = serve(lambda _: Response(b"OK")), serve(Inbox())
    troubled = {"slow": "sleep 300", "frozen": "kill -STOP $PPID", "dies": DIES}
    to = inbox.to()[1]
    entries = [
        entry(name, do, timeout="3s", ping=f"{monitor.url}/{name}", to=to, **NEVER) for name, do in troubled.items()
    ]
    timetable(folder, *entries)
    overdue(folder, start)
    timetable(folder, *entries, entry("fine", ping=f"{monitor.url}/fine"))
    scheduler = start()
    for told in ("dies: crashed", "slow: timeout", "frozen: timeout", "fine: ok"):
        scheduler.wait_for(told)
    expected = {"/fine", "/fine/start", *(f"/{name}/fail" for name in troubled)}
    wait_until(lambda: expected <= {request.path for request in monitor.requests} and len(inbox.taken) >= 3)
    scheduler.stop()
    assert [request.path for request in monitor.requests].count("/slow/fail") == 1
    pairings = {request.target.partition("?")[2] for request in monitor.requests if request.path.startswith("/dies")}
    assert len(pairings) == 1
    run_ids = [ticks(folder, name)[-1]["run"] for name in troubled]
    assert sorted(message["run_id"] for message in inbox.taken) == sorted(run_ids)
    statuses = {run["run_id"]: run["status"] for run in runs(folder, "--limit", 999)}
    assert [statuses[each] for each in run_ids] == ["failed", "crashed", "crashed"]


def test_under_cron_a_run_that_times_out_tells_at_once(folder, serve):
    inbox = serve(Inbox())
    timetable(folder, entry(do="sleep 300", timeout=1, to=inbox.to()[1], **NEVER))
    outcome = folder.reach("schedule", "fire", "job")
    assert outcome.code == 1 and "job: timeout" in outcome.err and len(inbox.taken) == 1


def test_a_crash_is_told_once_and_again_after_a_run_that_worked(folder, serve):
    inbox = serve(Inbox())
    timetable(folder, entry(do=DIES, to=inbox.to()[1], **NEVER))

    def told_by_a_run():
        before = len(inbox.taken)
        folder.reach("schedule", "fire", "job")
        return [message["errors"] for message in inbox.taken[before:]]

    crash = [["its process was killed by signal 9 in step work"]]
    assert [told_by_a_run(), told_by_a_run()] == [crash, []]
    folder.write({"mended": ""})
    assert told_by_a_run() == [[]]
    folder.write({"mended": None})
    assert told_by_a_run() == crash
    assert inbox.token.encode() not in stored_bytes(folder)


def test_the_crash_of_a_killed_scheduler_is_told_by_the_next_through_an_outage(folder, start, serve):
    inbox = serve(Inbox())
    inbox.will(DOWN)
    timetable(folder, entry(do=FAMILY, to=inbox.to()[1], **NEVER))
    with folder.start("schedule", "fire", "job") as first:
        family(folder)
        first.kill()
    scheduler = start()
    scheduler.wait_for("It is kept")
    inbox.will(None)
    sql(folder, "UPDATE message SET created = created - 60, tried = tried - 60")
    scheduler.wait_for("Sent 1 message that had been waiting")
    assert [message["errors"] for message in inbox.taken] == [["its scheduler was killed in step work"]]


def test_a_recipe_that_is_broken_under_a_running_scheduler_is_told_once(folder, start, serve):
    inbox = serve(Inbox())
    timetable(folder, entry(to=inbox.to()[1]))
    scheduler = start()
    scheduler.wait_for("job: ok")
    folder.write({"new.yaml": JOB.replace("tool: sh", "tool: hs")})
    (folder.path / "new.yaml").replace(folder.path / "job.yaml")
    scheduler.wait_for("job: failed", 2)
    scheduler.stop()
    [[error]] = [message["errors"] for message in inbox.taken if message["errors"]]
    assert error.startswith("job.yaml:") and sql(folder, "SELECT COUNT(DISTINCT job) FROM run") == [(1,)]


@pytest.mark.parametrize("trouble", ["damaged", "full"])
def test_under_cron_a_report_is_sent_without_the_store(folder, serve, trouble):
    inbox = serve(Inbox())
    folder.write({"gauge.yaml": GAUGE})
    timetable(folder, entry("tank", recipe="gauge.yaml", vars={"level": 90}, to=inbox.to()[1]), entry())
    assert folder.reach("schedule", "fire", "job").code == 0
    if trouble == "full":
        sql(folder, "CREATE TRIGGER full BEFORE INSERT ON tick BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
    else:
        store_file(folder).write_text("no database " * 1000)
    outcome = folder.reach("schedule", "fire", "tank")
    assert "This tick is not recorded" in outcome.err and "main is at 90" in outcome.out and len(inbox.taken) == 1


def test_a_report_that_cannot_be_printed_is_an_error(folder):
    folder.write({"gauge.yaml": GAUGE})
    timetable(folder, entry(recipe="gauge.yaml", vars={"level": 90}))
    with folder.start("schedule", "fire", "job", "--quiet") as process:
        process.stdout.close()
        assert b"cannot write to standard output" in process.stderr.read() and process.wait() == 1


def test_missed_ticks_are_told_in_one_message_with_their_count(folder, start, inbox):
    timetable(folder, entry("nightly", every="1h", catch_up="none", to=inbox.to()[1]))
    start().stop()
    sql(folder, "UPDATE schedule SET claimed = claimed - 3 * 3600")
    scheduler = start()
    wait_until(lambda: inbox.taken)
    scheduler.stop()
    start().stop()
    assert inbox.titles == [f"nightly on {inbox.taken[0]['host']}: missed 3 ticks"]


def test_a_crash_that_a_killed_scheduler_had_recorded_is_told_by_the_next(folder, start, inbox):
    timetable(folder, entry(do=DIES, **NEVER))  # With no destination it stands untold, as if its notice were lost.
    folder.reach("schedule", "fire", "job")
    timetable(folder, entry(do=DIES, to=inbox.to()[1], **NEVER))
    start()
    wait_until(lambda: inbox.taken)
    assert inbox.titles[0].endswith("a run crashed") and "signal 9" in inbox.taken[0]["alerts"][0]["detail"]


def test_a_schedule_and_a_command_of_its_name_are_one_job(folder, inbox):
    folder.write({"gauge.yaml": GAUGE})
    timetable(folder, entry("tank", recipe="gauge.yaml", vars={"level": 90}, to=inbox.to()[1], **NEVER))
    folder.reach("schedule", "fire", "tank")
    gauge(folder, "--name", "tank", *inbox.to(), level=91)
    assert [(message["job"], message["title"]) for message in inbox.taken] == [("tank", "main is at 90")]


def test_on_a_full_disk_ticks_go_on_and_the_disk_alert_arrives_once(folder, inbox):
    watched = {"paths": str(folder.home), "checks": "space", "scan_seconds": 0}
    timetable(folder, entry("disk", recipe="disk-check", vars=watched, to=inbox.to()[1]))
    script = f"""
        mount -t tmpfs -o size=4m none "$HOME"
        after() {{ n=$(($(grep -c "$1" log || true) + $2)); until [ "$(grep -c "$1" log)" -ge $n ]
            do sleep 0.05; done; }}
        touch log; {COMMAND[0]} schedule run >> log 2>&1 & trap "kill $!; wait" EXIT
        after "disk: ok" 1; cat /dev/zero > "$HOME/fill" || true
        after "disk: failed" 3; rm "$HOME/fill"
        after "disk: ok" 2; cat log"""
    printed = with_own_mounts(folder, script)
    told = [
        (each["news"], each["rule"])
        for message in inbox.taken
        for each in message["alerts"]
        if each["news"] != "standing"
    ]
    assert sorted(told) == [("cleared", "space"), ("cleared", "store"), ("new", "space"), ("new", "store")], printed


@pytest.mark.parametrize("command", [("fire", "job", "--now"), ("run",)])
def test_a_recipe_that_is_broken_before_the_start_is_told_once_and_recovers(folder, serve, command):
    inbox, monitor = serve(Inbox()), serve(lambda _: Response(b"OK"))
    timetable(folder, entry(to=inbox.to()[1], ping=monitor.url, **NEVER))
    folder.write({"job.yaml": JOB.replace("tool: sh", "tool: hs")})
    assert [folder.reach("schedule", *command).code for _ in range(2)] == [2, 2]
    [message] = inbox.taken
    assert "job.yaml:" in message["errors"][0] and [each.path for each in monitor.requests] == ["/fail"] * 2
    assert [tick["status"] for tick in ticks(folder)] == ["failed"] * 2 * ("fire" in command)
    folder.write({"job.yaml": JOB})
    assert folder.reach("schedule", "fire", "job", "--now").code == 0
    assert [each["news"] for each in inbox.taken[1]["alerts"]] == ["cleared"]


def test_a_launcher_that_dies_at_every_run_is_started_less_and_less_often(folder, start):
    dies = "import os, sys; sys.addaudithook(lambda event, _: event == 'os.fork' and os._exit(1))"
    folder.write({"site/sitecustomize.py": dies})
    folder.env["PYTHONPATH"] = str(folder.path / "site")
    timetable(folder, entry())
    scheduler = start()
    scheduler.wait_for("a new one is started", 3)
    scheduler.stop()
    assert re.findall(r"a new one is started(.*)", scheduler.log)[:3] == ["", " in 1 s", " in 2 s"]

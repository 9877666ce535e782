import re
import shutil
import subprocess
from datetime import UTC, datetime
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reach_ci.scheduler.crontab import quoted
from reach_ci.scheduler.systemd import calendar
from reach_ci.scheduler.timing import parse_cron
from reach_ci.scheduler.zones import parse_zone, shifts
from tests.scheduler.support import NEVER, entry, timetable
from tests.store.support import GAUGE, Inbox, gauge, sql
from tests.support import COMMAND, ROOT, Folder, made_up

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "it's 100% $HOME \\\\ é", tmp_path / "home")


def as_cron_would(command):
    """Debian's cron ends the command at a bare %, and takes the backslash off \\% and \\\\."""
    command = re.match(r"(?:\\.|[^%])*", command)[0]
    return subprocess.run(
        ["env", "-i", "/bin/sh", "-c", re.sub(r"\\([%\\])", r"\1", command)], cwd="/", capture_output=True
    )


def export(folder, *arguments, zone="UTC", **options):
    return folder.reach("schedule", "export", "crontab", "--cron-timezone", zone, *arguments, **options)


def test_a_crontab_line_the_scheduler_and_a_run_of_its_name_are_one_job(folder, serve, start):
    inbox = serve(Inbox())
    to = inbox.to()[1]
    folder.write({"gauge.yaml": GAUGE, ".env": f"HOOK={to.partition('=')[2]}\n"})
    tank = {"name": "the tank", "recipe": "gauge.yaml", "vars": {"level": 90, "tank": "50%"}, "to": "webhook=${HOOK}"}
    timetable(folder, entry(**tank, every="5m"))
    outcome = export(folder)
    comment, line = outcome.out.splitlines()
    assert (comment, outcome.err) == ("# the tank: Every 5 minutes", "") and inbox.token not in line
    done = as_cron_would(line.removeprefix("*/5 * * * * "))
    assert (done.returncode, done.stderr) == (0, b"") and b"50% is at 90" in done.stdout
    assert as_cron_would(line.removeprefix("*/5 * * * * ")).stdout == b""
    timetable(folder, entry(**tank))
    start().wait_for("the tank: ok")
    assert gauge(folder, "--name", "the tank", "--to", to, level=90, tank="50%").code == 0
    assert len(inbox.taken) == 1 and sql(folder, "SELECT COUNT(DISTINCT job) FROM run") == [(1,)]


@settings(max_examples=40)
@given(st.text("a %\\'\"$#;~", max_size=8))
def test_any_word_survives_cron_and_the_shell(word):
    assert as_cron_would(f"printf '[\\%s]' {quoted(word)}").stdout.decode() == f"[{word}]"


def test_a_variable_that_cron_would_lack_is_named_and_not_written(folder):
    timetable(folder, entry(to="ops", every="1h"), destinations={"ops": {"type": "webhook", "url": "${HOOK}"}})
    secret = made_up()
    outcome = export(folder, env={"HOOK": f"http://127.0.0.1/{secret}"})
    assert "job will not see HOOK" in outcome.err and secret not in outcome.everything


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"cron": "5/20 8 * jul mon", "timezone": "Europe/Paris"}, "5-59/20 8 * jul mon cd "),
        ({"cron": "*/15 * * * *", "timezone": "Asia/Kathmandu"}, "*/15 * * * * cd "),
        ({"cron": "0 * * * *", "timezone": "Asia/Kolkata"}, "not by Asia/Kolkata"),
        ({"cron": "@daily", "timezone": "Africa/Lagos"}, "not by Africa/Lagos"),
        ({"cron": "0 0 L * *", "timezone": "Europe/Berlin"}, "does not know L"),
        ({"every": "7m"}, "that divide an hour"),
    ],
)
def test_cron_gets_the_same_times_or_a_refusal(folder, keys, expected):
    timetable(folder, entry(**{"every": None} | keys))
    outcome = export(folder, zone="Europe/Berlin")
    assert expected in outcome.everything and outcome.code == (0 if expected.endswith("cd ") else 2)
    assert bool(outcome.out) != bool(outcome.code)


def test_zones_that_change_hours_apart_on_one_day_are_not_the_same():
    assert shifts(parse_zone("America/Havana"), parse_zone("America/New_York")) == {0, 3600, -3600}


def verify(files):
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", *files], capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@needs_systemd
def test_systemd_accepts_the_units(folder, tmp_path):
    timetable(
        folder, entry("a b", **NEVER, timezone="Asia/Tokyo"), entry("a-b", every="7m"), entry("é 5% $x", every="2h")
    )
    named = ("--settings", "agent_reach.yaml")
    assert folder.reach("schedule", "export", "systemd", "--into", tmp_path / "units", *named).code == 0
    files = sorted((tmp_path / "units").iterdir())
    verify(files)
    printed = folder.reach("schedule", "export", "systemd", *named).out
    assert len(files) == 6 and all(f"# {file.name}\n{file.read_text()}" in printed for file in files)
    assert "100%% $$HOME \\\\\\\\ é/agent_reach.yaml" in printed


@needs_systemd
def test_systemd_accepts_the_example(tmp_path):
    for file in ROOT.glob("ci-templates/reach-disk.*"):
        (tmp_path / file.name).write_text(file.read_text().replace("/opt/reach-ci/bin/agent-reach", COMMAND[0]))
    verify([tmp_path / "reach-disk.service", tmp_path / "reach-disk.timer"])


@needs_systemd
@pytest.mark.parametrize(
    "expression",
    [
        "*/7 9-11 * * 5-7",
        "0 6 13 * fri",
        "0 6 */2 * mon",
        "0 6 1,L 2,3 *",
        "0 6 * * 5L,1#2,3#5",
        "0 6 L * sun",
        "@yearly",
        "30 2 * 3 sun",
        "0 2,3 8-14 3 *",
    ],
)
def test_systemd_computes_the_same_times(expression):
    cron = parse_cron(expression, parse_zone("America/Denver"))
    command = ["systemd-analyze", "calendar", "--iterations=30", "--base-time=2030-01-01 00:00:00 UTC", *calendar(cron)]
    told = subprocess.run(command, env={"TZ": "UTC", "PATH": "/usr/bin:/bin"}, capture_output=True, text=True).stdout
    times = {datetime.fromisoformat(f"{each}Z").timestamp() for each in re.findall(r": \w{3} (\S+ \S+) UTC", told)}
    assert sorted(times)[:30] == list(islice(cron.after(datetime(2030, 1, 1, tzinfo=UTC).timestamp()), 30))

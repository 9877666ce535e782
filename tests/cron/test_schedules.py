"""Commands in a timetable, and crontabs that become one."""

import random
import shlex
import sys

import pytest
import yaml

from reach_ci.engine.steps.shell import ShellAction
from reach_ci.scheduler.crontab import quoted
from reach_ci.scheduler.crontab_lines import command_and_input
from reach_ci.scheduler.importing import import_crontab
from tests.cron.support import logs, rules
from tests.scheduler.support import lines, timetable

CRONTAB = r"""# m h  dom mon dow   command
MAILTO=ops@example.com, dev@example.com
GREETING = " hello ${there} "

# Nightly dump of the shop
# (see the wiki)
15 2 * * sat-sun  pg_dump shop > shop-$(date +\%F).sql
MAILTO=""
CRON_TZ=Asia/Tokyo
# 5 5 * * * switched-off
@weekly cd /srv && nice -n 19 ./bin/renew.sh --all
@reboot start-things
0 25 * * * late
rubbish
* * * * * mail joe%Joe,%%100\% done
"""


def imported(text, source="-"):
    return yaml.safe_load(import_crontab(text, source, None).text)["schedules"]


@pytest.mark.parametrize("saved", [CRONTAB.encode(), CRONTAB.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_crontab_keeps_its_meaning_and_each_line_left_out_is_named(folder, saved):
    outcome = folder.reach("schedule", "import", "-", stdin=saved)
    dump, renew, mail = yaml.safe_load(outcome.out)["schedules"]
    assert (dump["name"], renew["name"], mail["name"]) == ("nightly-dump-of-the-shop", "renew", "mail")
    assert dump["command"] == "pg_dump shop > shop-$(date +%F).sql" and "timezone" not in dump
    assert dump["to"] == "email=ops@example.com,dev@example.com" and "to" not in renew
    assert (renew["cron"], renew["timezone"]) == ("@weekly", "Asia/Tokyo")
    assert (mail["command"], mail["stdin"]) == ("mail joe", "Joe,\n\n100% done\n")
    assert outcome.code == 1
    assert [line.split(":")[1] for line in outcome.err.splitlines() if "not carried" in line] == ["12", "13", "14"]
    folder.write({"agent_reach.yaml": outcome.out + "smtp: {host: mail.example.com, from: cron@example.com}\n"})
    assert len(folder.reach("schedule", "list", "--format", "json").json) == 3


def test_a_systems_crontab_names_users():
    own, other = imported("17 * * * * root run-parts /etc/hourly\n@daily\tnobody  tidy 'a b'\n")
    assert own["command"] == "run-parts /etc/hourly"
    assert other["command"].startswith("/sbin/runuser -u nobody -- /bin/sh -c ")
    assert imported("@daily sync now\n")[0]["command"] == "sync now"
    assert imported("@daily deploy go\n", "/etc/cron.d/app")[0]["name"] == "go"


@pytest.mark.parametrize(
    ("crontab", "name"),
    [
        ("# Dump\n@daily agent-reach exec --name dump --to ops -- pg_dump", "dump-schedule"),
        ("@daily /opt/bin/agent-reach recipe run disk-check --name='disks'", "disks-schedule"),
        ("# Web\n@daily docker run --name web nginx", "web"),
        ("@daily /usr/bin/flock -w 5 /run/lock/a nice backup.sh", "backup"),
    ],
)
def test_a_schedule_is_named_for_its_work_but_never_as_the_job_that_it_starts(crontab, name):
    assert imported(crontab)[0]["name"] == name


def test_what_is_quoted_for_cron_is_read_back():
    chance = random.Random(1)
    for _ in range(500):
        word = "".join(chance.choices("a%\\' \"$", k=chance.randrange(8)))
        command, stdin = command_and_input(quoted(word))
        assert (shlex.split(command), stdin) == ([word], "")


def test_a_schedule_runs_its_command_and_a_variable_stays_a_value(folder, inbox):
    script = 'echo "${WHO}" "$${WHO}" "$A" "${UNSET:-none}" {{ x }}; pwd; cat; exit 4'
    dump = {"name": "dump", "command": script, "every": "1d", "env": {"A": "1"}, "stdin": "in", "cwd": "~"}
    timetable(folder, dump | {"to": inbox.to()[1]})
    folder.write({".env": "WHO='$(touch planted)'"})
    assert folder.reach("schedule", "fire", "dump").code == 1
    assert logs(folder) == f"$(touch planted) $(touch planted) 1 none {{{{ x }}}}\n{folder.home}\nin\n"
    assert inbox.titles[0].startswith("dump failed on ")


def test_a_command_that_runs_under_its_schedules_name_does_not_wait_for_itself(folder, inbox):
    inner = f"{sys.executable} -m reach_ci exec --name dump -- sh -c 'echo >> ran; test -e mended'"
    folder.write({"dump.sh": inner})
    timetable(folder, {"name": "dump", "command": "sh dump.sh", "every": "1d", "timeout": "20s", "to": inbox.to()[1]})
    assert folder.reach("schedule", "fire", "dump").code == 1
    assert len(lines(folder, "ran")) == len(inbox.titles) == 1
    assert {job for job, _ in rules(folder)} == {"dump", "dump (inner)"}
    folder.write({"mended": ""})
    assert folder.reach("schedule", "fire", "dump").code == 0
    assert len(lines(folder, "ran")) == len(inbox.titles) == 2
    assert rules(folder) == []


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"name": "a", "command": "true", "recipe": "job.yaml"}, "not both"),
        ({"command": "true"}, "needs a name"),
        ({"recipe": "job.yaml", "cwd": "/"}, "only with command"),
    ],
)
def test_a_schedule_that_is_unclear_is_refused(folder, keys, said):
    timetable(folder, keys | {"every": "1d"})
    assert said in folder.reach("schedule", "list").err


@pytest.mark.slow
def test_a_step_with_no_timeout_gets_its_schedules(folder):
    timetable(folder, {"name": "long", "recipe": "long.yaml", "every": "1d", "timeout": "2h"})
    agents = f"agents: {{wait: {{type: shell, command: sleep {ShellAction.default_timeout + 1}}}}}"
    folder.write({"long.yaml": agents + "\nworkflow: {steps: [{tool: wait}]}"})
    assert folder.reach("schedule", "fire", "long").code == 0


def test_a_steps_own_timeout_still_counts(folder):
    timetable(folder, {"name": "long", "recipe": "long.yaml", "every": "1d", "timeout": "2h"})
    agents = "agents: {wait: {type: shell, command: sleep 20, timeout: 0.1}}"
    folder.write({"long.yaml": agents + "\nworkflow: {steps: [{tool: wait}]}"})
    assert "timed out after 0.1 s" in folder.reach("schedule", "fire", "long").err


@pytest.mark.parametrize("days", ["fri-sun", "5-0", "Fri-7", "5,sat-SUN", "fri-sat,sun-sun"])
def test_a_range_of_weekdays_may_end_on_sunday(folder, days):
    outcome = folder.reach("schedule", "next", f"0 6 * * {days}", "--timezone", "UTC", "--after", "2030-03-04T00:00Z")
    assert [each[8:10] for each in outcome.out.split()] == ["08", "09", "10", "15", "16"]

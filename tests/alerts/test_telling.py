"""When something is broken, someone hears of it: once, and from whichever entrance."""

import json
import re
import shlex
import socket
import struct
import threading

import pytest

from reach_ci.alerts.raising import cause_of
from tests.agent.support import Terminal
from tests.fakes.server import Response
from tests.store.support import BLOCK, DOWN, Inbox, as_vars, gauge, gauge_command, runs, sql, with_own_mounts
from tests.support import COMMAND, wait_until

SCRIPTED = "agents: {sh: {type: shell, command: sh job.sh}}\nworkflow: {steps: [{name: work, tool: sh}]}\n"
QUIET = SCRIPTED + "report: {title: ok, when: false}\n"
FORBIDDEN = Response(b"forbidden", 403)


def name_them(folder, **destinations):
    entries = {
        name: {"type": "webhook"} | (each if isinstance(each, dict) else {"url": each.url})
        for name, each in destinations.items()
    }
    folder.write({"agent_reach.yaml": json.dumps({"destinations": entries})})


def scripted(folder, script, *arguments):
    folder.write({"job.sh": script, "j.yaml": QUIET})
    return folder.reach("recipe", "run", "j.yaml", *arguments)


def listed(folder, *arguments):
    return folder.reach("alerts", "list", "--format", "json", *arguments).json


def news(inbox):
    return [" ".join(each["news"] for each in message["alerts"]) for message in inbox.taken]


def let_pass(folder, days):
    sql(folder, "UPDATE told SET at = at - ?", days * 86_400)


@pytest.mark.usefixtures("either_store")
def test_a_refused_alert_arrives_once_the_destination_works_and_no_run_is_green_before(folder, inbox):
    inbox.will(FORBIDDEN)
    assert [gauge(folder, *inbox.to(), level=90).code for _ in range(2)] == [1, 1]
    assert {each["rule"]: each["told"] for each in listed(folder)} == {"refused": [], "level": []}
    inbox.will(None)
    assert [gauge(folder, *inbox.to(), level=90).code for _ in range(2)] == [0, 0]
    assert inbox.titles == ["main is at 90"]
    assert [(each["rule"], each["told"]) for each in listed(folder)] == [("level", ["webhook"])]


def test_a_message_that_is_refused_for_its_contents_goes_as_a_short_notice(folder, serve):
    taken = []
    picky = serve(
        lambda request: (
            Response(b"no", 413) if b"word word" in request.body else taken.append(request.json) or Response(b"ok")
        )
    )
    to = ("--to", f"webhook={picky.url}")
    assert [gauge(folder, *to, level=90, lines=1).code for _ in range(3)] == [1, 0, 0]
    [notice] = taken
    assert notice["title"] == "main is at 90" and f"history show {notice['run_id']}" in notice["remark"]


def test_a_refusal_that_lasts_is_told_to_the_destination_that_works(folder, inbox, serve):
    name_them(folder, ops=(ops := serve(Inbox())), mail=inbox)
    ops.will(FORBIDDEN)
    for _ in range(3):
        gauge(folder, "--to", "ops", "--to", "mail", level=90)
    ops.will(None)
    assert gauge(folder, "--to", "ops", "--to", "mail", level=90).code == 0
    assert [title.partition(": ")[2] for title in inbox.titles] == [
        "",
        "ops refused 1 message",
        "cleared: ops refused 1 message",
    ]
    assert ops.titles == ["main is at 90"]


def test_a_message_with_no_answer_gets_one_marked_copy(folder):
    bodies = []

    def swallow(listener):
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            with connection, connection.makefile("rb") as stream:
                head = b"".join(iter(stream.readline, b"\r\n"))
                bodies.append(json.loads(stream.read(int(re.search(rb"Length: (\d+)", head)[1]))))
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=swallow, args=(listener,), daemon=True).start()
        to = ("--to", f"webhook=http://127.0.0.1:{listener.getsockname()[1]}/")
        assert [gauge(folder, *to, level=90).code for _ in range(3)] == [1, 1, 0]
        listener.shutdown(socket.SHUT_RDWR)
    assert [(body["title"], body.get("repeat")) for body in bodies] == [
        ("main is at 90", None),
        ("main is at 90", True),
    ]
    assert "unconfirmed" in {each["rule"] for each in listed(folder)}


@pytest.mark.usefixtures("either_store")
def test_a_new_url_keeps_the_state_and_takes_over_the_queue(folder, inbox, serve):
    name_them(folder, ops=(old := serve(Inbox())))
    gauge(folder, "--to", "ops", level=90)
    old.will(DOWN)
    gauge(folder, "--to", "ops", level=99)
    gauge(folder, "--to", "ops", level=90, tank="spare")
    name_them(folder, ops=inbox)
    old.will(None)
    assert gauge(folder, "--to", "ops", level=99).code == 0
    assert (old.titles, inbox.titles) == (["main is at 90"], ["main is at 99", "spare is at 90"])


def test_a_waiting_message_is_written_again_for_a_new_kind_of_destination(folder, inbox):
    name_them(folder, ops=inbox)
    inbox.will(FORBIDDEN, None)
    gauge(folder, "--to", "ops", level=90)
    name_them(folder, ops={"type": "discord", "url": inbox.url})
    assert gauge(folder, "--to", "ops", level=90).code == 0
    [message] = inbox.taken
    assert "main is at 90" in message["content"]


def test_a_failure_is_told_when_new_of_a_new_cause_daily_and_when_it_recovers(folder, inbox):
    def fail(words):
        assert scripted(folder, f"echo {words} at $(date +%N) >&2; exit 1", *inbox.to()).code == 1

    for words in ("disk quota", "disk quota", "bad password", "disk quota"):
        fail(words)
    let_pass(folder, 1)
    fail("disk quota")
    assert [scripted(folder, "true", *inbox.to()).code for _ in range(2)] == [0, 0]
    assert news(inbox) == ["new", "new cause", "reminder", "cleared"]
    host = inbox.taken[0]["host"]
    assert inbox.titles == [f"j {what} on {host}" for what in ("failed", "failed", "failed again", "recovered")]
    assert listed(folder) == [] and listed(folder, "--all")[0]["state"] == "cleared"


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("Sat Jan 2 03:00:01 cannot write /tmp/tmp.aBcDeF", "Sun Jan 3 03:00:07 cannot write /tmp/tmp.QwErTy", True),
        ("timed out after 30.2 s, 17 rows", "timed out after 31 s, 4,000 rows", True),
        ("sh exited with status 1", "sh exited with status 2", False),
        ("db.test answered 500", "db.test answered 401", False),
    ],
)
def test_a_cause_is_its_words_and_codes(one, other, is_same):
    assert (cause_of(one) == cause_of(other)) == is_same


def test_an_error_that_differs_at_every_run_is_told_only_a_few_times(folder, inbox):
    for word in "abcdefg":
        scripted(folder, f"echo {word} >&2; false", *inbox.to())
    assert news(inbox) == ["new", "new cause", "new cause", "new cause"]


@pytest.mark.parametrize("has_run_before", [False, True])
@pytest.mark.parametrize("broken", [QUIET.replace("tool: sh", "tool: hs"), "{", None])
def test_a_recipe_that_does_not_load_is_told_once_and_recovers(folder, inbox, broken, has_run_before):
    if has_run_before:
        scripted(folder, "true", *inbox.to())
    folder.write({"j.yaml": broken or ""})
    if broken is None:
        folder.write({"j.yaml": None})
    assert [folder.reach("recipe", "run", "j.yaml", *inbox.to()).code for _ in range(2)] == [2, 2]
    assert "j.yaml" in inbox.taken[0]["errors"][0] and runs(folder)[0]["status"] == "failed"
    assert scripted(folder, "true", *inbox.to()).code == 0
    assert (news(inbox), listed(folder)) == (["new", "cleared"], [])
    assert sql(folder, "SELECT COUNT(DISTINCT job) FROM run") == [(1,)]


def test_a_slip_in_a_command_that_nobody_relies_on_is_no_alert(folder):
    assert folder.reach("recipe", "run", "disk-chek").code == 2
    assert (listed(folder), runs(folder)) == ([], [])


@pytest.mark.parametrize("how", ["crashed", "stopped"])
def test_a_run_that_was_killed_is_told_by_the_next(folder, inbox, how):
    folder.write({"job.sh": BLOCK, "j.yaml": QUIET})
    with folder.start("recipe", "run", "j.yaml", *inbox.to()) as process:
        wait_until((folder.path / "reached").exists)
        process.kill() if how == "crashed" else process.terminate()
    assert [(each["rule"], each["state"]) for each in listed(folder)] == [(how, "open")]
    assert [scripted(folder, "true", *inbox.to()).code for _ in range(2)] == [0, 0]
    [title] = inbox.titles
    assert how in title and listed(folder) == []


def test_runs_with_other_vars_are_other_jobs_unless_they_share_a_name(folder):
    folder.write({"d.yaml": "agents: {t: {type: shell, command: 'test -d {{ dir }}'}}\nworkflow: {steps: [{tool: t}]}"})

    def jobs_in_trouble(*arguments):
        for each in ("/nope", "/tmp"):
            folder.reach("recipe", "run", "d.yaml", *as_vars({"dir": each}), *arguments)
        return [each["job"] for each in listed(folder)]

    assert jobs_in_trouble() == ["d"]
    assert jobs_in_trouble("--name", "mine") == ["d"]
    assert {each["job"] for each in listed(folder, "--all")} == {"d", "mine"}


def test_a_named_job_keeps_its_alerts_whatever_its_destinations(folder, inbox, serve):
    name_them(folder, ops=inbox, pager=(pager := serve(Inbox())))
    gauge(folder, "--name", "tank", "--to", "ops", level=90)
    gauge(folder, "--name", "tank", "--to", "ops", "--to", "pager", level=91)
    gauge(folder, "--name", "tank", level=0)  # By hand: it clears, and the destinations have yet to hear.
    gauge(folder, "--name", "tank", "--to", "ops", "--to", "pager", level=1)
    assert inbox.titles == ["main is at 90", "cleared: main is at 0"]
    assert pager.titles == ["main is at 91", "cleared: main is at 0"]
    assert {message["job"] for message in inbox.taken} == {"tank"}


def test_destinations_of_one_name_in_two_projects_part_their_jobs(folder, inbox, serve):
    other = type(folder)(folder.path.with_name("other"), folder.home)
    for project, destination in ((folder, inbox), (other, theirs := serve(Inbox()))):
        name_them(project, ops=destination)
        project.reach("recipe", "run", "disk-check", "--to", "ops", *as_vars({"checks": "space", "warn": 0}))
    assert len(inbox.taken) == len(theirs.taken) == 1


def test_a_destination_hears_only_from_its_min_severity_up(folder, inbox, serve):
    name_them(folder, ops=inbox, pager={"url": (pager := serve(Inbox())).url, "min_severity": "critical"})
    for level in (90, 99, 85, 0, 90, 0):
        assert gauge(folder, "--to", "ops", "--to", "pager", level=level).code == 0
    assert news(inbox) == ["new", "worse", "cleared", "new", "cleared"]
    assert pager.titles == ["main is at 99", "cleared: main is at 0"]


@pytest.mark.usefixtures("either_store")
@pytest.mark.parametrize("by_name", [False, True])
def test_an_acknowledged_alert_has_no_reminder_until_it_gets_worse(folder, inbox, by_name):
    gauge(folder, *inbox.to(), level=90)
    assert folder.reach("alerts", "ack", "gauge" if by_name else listed(folder)[0]["id"][:6].upper()).code == 0
    let_pass(folder, 3)
    gauge(folder, *inbox.to(), level=91)
    assert [each["state"] for each in listed(folder)] == ["acknowledged"]
    gauge(folder, *inbox.to(), level=99)
    let_pass(folder, 1)
    gauge(folder, *inbox.to(), level=99)
    assert news(inbox) == ["new", "worse", "reminder"]


@pytest.mark.parametrize("which", ["id", "job"])
def test_what_still_stands_after_a_snooze_is_told_then(folder, inbox, which):
    gauge(folder, *inbox.to(), level=90)
    name = listed(folder)[0][which]
    assert folder.reach("alerts", "snooze", name, "--for", "2h").code == 0
    for level in (0, 99):
        gauge(folder, *inbox.to(), level=level)
    assert (news(inbox), listed(folder)[0]["state"]) == (["new"], "snoozed")
    for table in ("alert", "job"):
        sql(folder, f"UPDATE {table} SET snoozed_until = snoozed_until - 7201")
    gauge(folder, *inbox.to(), level=99)
    assert news(inbox) == ["new", "worse"]


def test_a_forgotten_job_leaves_nothing_standing_and_other_jobs_alone(folder, inbox):
    inbox.will(FORBIDDEN)
    gauge(folder, *inbox.to(), level=90)
    gauge(folder, level=90)
    assert "1 unsent message" in folder.reach("alerts", "forget", "gauge").out
    [left] = listed(folder)
    assert left["job"].startswith("gauge-") and left["id"] in folder.reach("alerts", "list").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ack", "ffff"], "there is no alert"),
        (["ack", "gage"], 'did you mean "gauge"'),
        (["forget", "gage"], 'did you mean "gauge"'),
        (["snooze", "gauge", "--for", "soon"], "is no duration"),
    ],
)
def test_a_slip_is_named(folder, arguments, words):
    gauge(folder, level=90)
    outcome = folder.reach("alerts", *arguments)
    assert (outcome.code, words in outcome.err) == (2, True)


def test_no_heading_says_that_all_is_well_when_nothing_was_measured(folder, inbox):
    outcome = folder.reach(
        "recipe",
        "run",
        "disk-check",
        "--var",
        "paths=/no/such",
        "--var",
        "checks=space",
        "--format",
        "json",
        *inbox.to(),
    )
    for title in (*inbox.titles, outcome.json["report"]["title"], runs(folder)[0]["title"]):
        assert "failed" in title and "all is well" not in title


def test_on_a_full_disk_each_thing_is_still_told_once(folder, inbox):
    command = shlex.join(gauge_command(folder, *inbox.to()))
    script = f"""
        mount -t tmpfs -o size=2m none "$HOME"; reach {command} --var level=90
        cat /dev/zero > "$HOME/fill" || true
        for level in 90 90 99 99; do reach {command} --var level=$level && exit 1; done > /dev/null
        reach alerts list
        rm "$HOME/fill"; reach {command} --var level=99; reach {command} --var level=0; reach history list"""
    printed = with_own_mounts(folder, script)
    assert [title.partition(": ")[2] or title for title in inbox.titles] == [
        "main is at 90",
        "the store cannot be written",
        "main is at 99",
        "cleared: the store cannot be written",
        "main is at 0",
    ]
    assert re.search(r"critical +open .* the store cannot be written", printed) and printed.count(" failed ") == 4


def test_a_destination_that_is_mended_just_before_the_short_notice_gets_the_whole_message(folder, inbox):
    inbox.will(FORBIDDEN, FORBIDDEN, None)
    assert [gauge(folder, *inbox.to(), level=90).code for _ in range(3)] == [1, 0, 0]
    assert news(inbox) == ["", "new"] and not any("repeat" in each for each in inbox.taken)


@pytest.mark.parametrize(("options", "left"), [([], 0), (["--name", "nightly"], 1)])
def test_a_trial_at_a_terminal_leaves_no_alert_unless_it_is_a_named_job(folder, options, left):
    folder.write({"job.sh": "exit 1", "j.yaml": QUIET})
    with Terminal(folder, *COMMAND, "recipe", "run", "j.yaml", *options) as terminal:
        assert terminal.process.wait(30) == 1
    assert len(listed(folder)) == left


def test_a_failed_review_that_posts_nothing_leaves_no_alert(repo):
    repo.commit({"a.py": "a = 1\n", "lint.xml": "<checkstyle"})
    assert repo.review("--lint-report", "lint.xml").code == 1
    assert listed(repo) == []

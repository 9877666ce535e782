import json
import re
import subprocess
import sys

import pytest

from tests.fakes.server import Response
from tests.scheduler.support import JOB, NEVER, entry, lines, timetable
from tests.store.support import stored_bytes
from tests.support import ROOT, made_up, wait_until

TOML = """
[[schedules]]
name = "nightly"
recipe = "job.yaml"
cron = "15 3 * * mon-fri"
timezone = "Europe/Vienna"
[schedules.vars]
do = "true"

[[schedules]]
recipe = "disk-check"
every = 900
overlap = "Queue"
"""


def listed(folder, *arguments, **options):
    return {
        row["name"]: row for row in folder.reach("schedule", "list", "--format", "json", *arguments, **options).json
    }


@pytest.mark.parametrize("saved", [TOML.encode(), b"\xef\xbb\xbf" + TOML.replace("\n", "\r\n").encode()])
def test_both_files_are_listed_and_the_project_wins(folder, saved):
    folder.write({"../home/.agent-reach/config.toml": saved})
    timetable(folder, entry("disk-check", every="2h"))
    rows = listed(folder)
    assert rows["nightly"]["when"] == "At 03:15 on Monday through Friday (Europe/Vienna)"
    assert re.fullmatch(r"[\d-]+T03:15:00\+0[12]:00", rows["nightly"]["next"])
    assert (len(rows), rows["disk-check"]["when"], rows["nightly"]["last"]) == (2, "Every 2 hours", None)


def test_every_fault_has_its_line(folder):
    text = TOML.replace("15 3", "15 25").replace("Vienna", "Wien").replace("overlap", "overlapp")
    text += '[[schedules]]\nrecipe = "disk-chek"\nevery = "1h"\n[[schedules]]\nrecipe = "job.yaml"\n'
    text += '[[schedules]]\nrecipe = "job.yaml"\nevery = "1m"\nto = "opps"\n'
    text += '[[schedules]]\nrecipe = "job.yaml"\nevery = "1m"\njitter = "1m"\n'
    text += '[[schedules]]\nrecipe = "job.yaml"\nevery = "1m"\n' * 2
    folder.write({"plan.toml": text, "job.yaml": JOB})
    outcome = folder.reach("schedule", "run", "--settings", "plan.toml")
    found = {int(line): words for line, words in re.findall(r"(?m)^plan.toml:(\d+): (.*)", outcome.err)}
    expected = {5: "is no hour", 6: "is unknown", 13: 'did you mean "overlap"', 15: 'did you mean "disk-check"'}
    expected |= {17: "either cron", 22: 'no destination "opps"', 26: "shorter than", 30: "on line 27 too"}
    assert (outcome.code, found.keys()) == (2, expected.keys())
    assert all(words in found[line] for line, words in expected.items()), found


def test_a_jitter_must_be_shorter_than_the_shortest_gap(folder):
    gaps = {"5,55 * * * *": 600, "5,55 8 * * *": 3000, "0 8 * * mon": 7 * 86_400}
    entries = [
        entry(f"job{gap}-{less}", cron=cron, every=None, timezone="UTC", jitter=gap - less)
        for cron, gap in gaps.items()
        for less in (0, 1)
    ]
    timetable(folder, *entries)
    assert re.findall(r"schedules\[(\d)]", folder.reach("schedule", "list").err) == ["0", "2", "4"]


@pytest.mark.parametrize("schedules", [{"a": 1}, "soon", [3, None, []], [entry(do="${UNSET}")], [entry(every=[1])]])
def test_a_faulty_schedule_stops_only_the_schedule_commands(folder, schedules):
    folder.write({"agent_reach.yaml": json.dumps({"schedules": schedules})})
    assert folder.run(JOB).code == 0
    outcome = folder.reach("schedule", "list")
    assert outcome.code == 2 and outcome.err.startswith("agent_reach.yaml:1: schedules")


def test_fire_minds_only_its_own_schedule(folder):
    timetable(folder, entry("good", "echo >> ran"), entry("bad", "exit 3"), entry("broken", "${UNSET}"))
    assert [folder.reach("schedule", "fire", name).code for name in ("good", "bad", "broken")] == [0, 1, 2]
    assert len(lines(folder, "ran")) == 1
    assert 'did you mean "good"' in folder.reach("schedule", "fire", "god").err
    rows = listed(folder, env={"UNSET": "true"})
    assert rows["good"]["last"]["status"] == "ok" and "exited with status 3" in rows["bad"]["last"]["detail"]


def test_a_tracked_file_gets_no_variables_until_it_is_named(repo, serve):
    inbox, env = serve(lambda _: Response(b"OK")), {"PRIVATE": made_up()}
    for key, value in {"to": "webhook=%s/${PRIVATE}", "ping": "%s/${PRIVATE}"}.items():
        timetable(repo, entry(do="false", **{key: value % inbox.url}))
        repo.commit({})
        outcome = repo.reach("schedule", "fire", "job", env=env)
        assert outcome.code == 2 and "add --settings agent_reach.yaml" in outcome.err
    assert inbox.requests == []
    # What is escaped once must not be read by the run, which looks for variables again.
    timetable(repo, entry(do="false", to=f"webhook={inbox.url}/$${{PRIVATE}}", ping=f"{inbox.url}/$${{PRIVATE}}"))
    repo.reach("schedule", "fire", "job", env=env)
    assert len(inbox.requests) == 3 and not any(env["PRIVATE"] in each.target for each in inbox.requests)
    timetable(repo, entry(do="true", to=f"webhook={inbox.url}/${{PRIVATE}}"))
    outcome = repo.reach("schedule", "fire", "job", "--settings", "agent_reach.yaml", env=env)
    assert inbox.requests[-1].path == f"/{env['PRIVATE']}"
    assert env["PRIVATE"] not in outcome.everything and env["PRIVATE"].encode() not in stored_bytes(repo)


def test_a_tracked_file_does_not_replace_the_users_own_schedule(repo):
    timetable(repo, entry("nightly"))
    repo.commit({"../home/.agent-reach/config.toml": TOML})
    assert "Vienna" in listed(repo)["nightly"]["when"]
    assert listed(repo, "--settings", "agent_reach.yaml")["nightly"]["when"] == "Every second"


def test_a_database_that_a_tracked_file_names_does_not_make_the_timetable_a_shared_one(repo):
    timetable(repo, entry(recipe="nowhere.yaml", queue="web-1"))
    repo.commit({".env": "AGENT_REACH_DATABASE_URL=postgresql://127.0.0.1:1/none"})
    assert "there is no recipe file nowhere.yaml" in repo.reach("schedule", "list").err


def test_runs_are_in_the_folder_of_the_settings_file(repo):
    timetable(repo, entry(do="pwd > where"))
    repo.write({"deep/file": ""})
    assert repo.reach("schedule", "fire", "job", cwd=repo.path / "deep").code == 0
    assert lines(repo, "where") == [str(repo.path)]


def test_an_abandoned_schedule_can_be_forgotten(folder):
    timetable(folder, entry(**NEVER))
    folder.reach("schedule", "fire", "job")
    folder.write({"agent_reach.yaml": None})
    assert [folder.reach("schedule", "forget", "job").code for _ in range(2)] == [0, 2]
    assert "there are no schedules" in folder.reach("schedule", "run").err


def test_the_example_in_the_docs_is_sound_and_every_key_is_there(folder):
    from reach_ci.config.schema import ScheduleSection

    page = (ROOT / "docs/schedules.md").read_text()
    folder.write({"agent_reach.yaml": re.search(r"(?s)```yaml\n(.*?)```", page)[1]})
    assert len(listed(folder, env={"SLACK_WEBHOOK": "http://127.0.0.1/hook"})) == 2
    assert [key for key in ScheduleSection.__struct_fields__ if f"`{key}`" not in page] == []


def test_the_docs_example_adds_a_recipe_to_a_programs_own_apscheduler(folder):
    example = re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/schedules.md").read_text())[1]
    changes = {"0 8 * * 1-5": "1s", "disk-check": "job.yaml", '"warn": 70': '"do": "echo >> ran"', '"ops"': ""}
    for old, new in changes.items():
        example = example.replace(old, new)
    folder.write({"job.yaml": JOB})
    with subprocess.Popen([sys.executable, "-c", example], cwd=folder.path, env=folder.env) as program:
        try:
            wait_until(lambda: len(lines(folder, "ran")) >= 2, 60)
        finally:
            program.kill()


def test_a_version_among_the_vars_keeps_its_last_zero(folder):
    recipe = "agents: {t: {type: shell, command: 'touch py{{ v }}'}}\nworkflow: {steps: [{tool: t}]}"
    schedules = "schedules: [{name: job, recipe: r.yaml, every: 1h, vars: {v: 3.10}}]"
    folder.write({"r.yaml": recipe, "agent_reach.yaml": schedules})
    assert folder.reach("schedule", "fire", "job").code == 0
    assert (folder.path / "py3.10").exists()

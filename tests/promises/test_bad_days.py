"""A full disk, a read-only home, a closed pipe, a corrupt store and a missing git: one clear message, nothing lost.

`tests/store/test_store.py` has what becomes of an alert wherever the room runs out.
"""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from tests.store.support import Inbox, gauge, store_file, with_own_mounts
from tests.support import COMMAND

# A command of each kind, and a piece of what it prints.
RUNS = {"recipe run hello": "Hello, world", "ci review": "F821", "ci diagnose --log job.log": "boom"}
STORELESS = {"recipe list": "disk-check", "recipe validate hello": "valid", "logs group job.log": "boom"}
ON_THE_STORE = ("history list", "doctor", "schedule list")


@pytest.fixture
def project(repo):
    repo.reach("recipe", "new", "hello")
    schedules = "schedules: [{name: hi, recipe: hello, every: 1h}]"
    repo.commit({"job.log": "ERROR: boom\n", "agent_reach.yaml": schedules, "a.py": ""})
    repo.write({"a.py": "print(nothing)\n"})
    return repo


def complaints(text):
    return [line for line in text.splitlines() if re.match(r"\[(?:WARNING|ERROR|FAIL)|Traceback|Exception", line)]


def attempt(folder, command, **streams):
    with folder.start(*command.split(), **streams) as process:
        out, err = process.communicate(timeout=90)
    return process.returncode, (out or b"").decode(), (err or b"").decode()


@pytest.fixture(params=["its reader has closed it", "No space left on device"])
def dead_end(request):
    """A file that takes nothing, and why."""
    if "closed" in request.param:
        reader, end = os.pipe()
        os.close(reader)
    else:
        end = os.open("/dev/full", os.O_WRONLY)
    yield end, request.param
    os.close(end)


def test_output_that_cannot_be_written_is_said_once_and_a_result_stays_in_the_history(project, dead_end):
    end, why = dead_end
    for command in (*RUNS, *STORELESS, *ON_THE_STORE):
        code, _, err = attempt(project, command, stdout=end)
        [complaint] = complaints(err)
        assert code == 1
        assert f"cannot write to standard output ({why})" in complaint
        if command in RUNS:
            assert RUNS[command] in project.reach(*re.search("`agent-reach (.*)`", complaint)[1].split()).out


def test_a_log_that_cannot_be_written_changes_neither_result_nor_exit_code(project, dead_end):
    for command, words in RUNS.items():
        code, out, _ = attempt(project, command, stderr=dead_end[0])
        assert (code, words in out) == (0, True)
    assert attempt(project, "recipe run nothing", stderr=dead_end[0])[0] == 2
    assert attempt(project, "recipe run --nothing", stderr=dead_end[0])[0] == 2


def test_help_on_a_full_disk_is_no_crash(folder):
    with open("/dev/full", "w") as full:
        code, _, err = attempt(folder, "--help", stdout=full)
    assert (code, err) == (1, "[ERROR] cannot write the output (No space left on device)\n")


@pytest.mark.parametrize("closing", [">&-", "<&- 2>&-"])
def test_a_run_that_was_started_without_a_stream_is_done_and_stored(project, closing):
    script = f"{shlex.join(COMMAND)} recipe run hello {closing}"
    assert subprocess.run(["sh", "-c", script], cwd=project.path, env=project.env, capture_output=True).returncode == 0
    assert " ok " in project.reach("history", "list").out


def test_a_slow_reader_of_a_non_blocking_pipe_gets_everything(folder):
    folder.write({"long.yaml": "# long\n" * 100_000})
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with folder.start("recipe", "show", "long.yaml", stdout=writer) as process, open(reader, "rb", 0) as pipe:
        os.close(writer)
        assert sum(map(len, iter(lambda: pipe.read(100), b""))) == 700_000
    assert process.returncode == 0


def check_without_a_store(outcomes, cause):
    for command, (code, text) in outcomes.items():
        told = complaints(text)
        assert len(told) == (command not in STORELESS), (command, text)
        assert all(cause in line and "AGENT_REACH_HOME" in line for line in told), (command, text)
        assert code == (command in ON_THE_STORE), (command, text)
        assert (RUNS | STORELESS).get(command, "") in text


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [('cat /dev/zero > "$HOME/fill" || true', "give it room"), ('mount -o remount,ro "$HOME"', "write access")],
    ids=["full", "read-only"],
)
def test_a_home_that_cannot_be_written_stops_no_run_and_keeps_the_history(project, spoil, cause):
    commands = (*RUNS, *STORELESS, *ON_THE_STORE)
    tries = "".join(f'reach {each} 2>&1 && echo "==== 0" || echo "==== $?"\n' for each in commands)
    mend = 'mount -o remount,rw "$HOME"; rm -f "$HOME/fill"; reach history list'
    script = f'mount -t tmpfs -o size=1m none "$HOME"; reach recipe run hello > /dev/null\n{spoil}\n{tries}{mend}'
    *parts, history = re.split(r"==== (\d+)\n", with_own_mounts(project, script))
    check_without_a_store(dict(zip(commands, zip(map(int, parts[1::2]), parts[::2], strict=True), strict=True)), cause)
    assert re.fullmatch(r".* ok +hello .*\n", history)


def test_a_corrupt_store_stops_no_run_and_is_left_as_it_is(project):
    project.reach("recipe", "run", "hello")
    store_file(project).write_bytes(damaged := b"not SQLite " * 500)
    outcomes = {each: project.reach(*each.split()) for each in (*RUNS, *STORELESS, *ON_THE_STORE)}
    check_without_a_store({each: (done.code, done.everything) for each, done in outcomes.items()}, "move it away")
    assert store_file(project).read_bytes() == damaged


def test_a_full_folder_gets_the_result_printed_and_no_half_recipe(project):
    script = """
        mkdir full; mount -t tmpfs -o size=4k none full; cat /dev/zero > full/fill || true
        reach recipe new full/new.yaml 2>&1 || ls full
        reach recipe run hello --output full/out.txt 2>&1 || echo "exit $?" """
    printed = with_own_mounts(project, script)
    assert ["No space left" in line for line in complaints(printed)] == [True, True]
    assert "\nnew.yaml" not in printed
    assert "Hello, world" in printed
    assert printed.endswith("exit 1\n")


@pytest.fixture
def no_git(tmp_path):
    (tmp_path / "bin").mkdir()
    for program in ("echo", "sh", "true"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    return {"PATH": str(tmp_path / "bin")}


def test_without_git_only_what_needs_it_stops(project, no_git):
    for command, words in (RUNS | STORELESS | dict.fromkeys(ON_THE_STORE, "")).items():
        outcome = project.reach(*command.split(), env=no_git)
        needs_git = command in ("ci review", "doctor", "schedule list")
        assert ["install git" in line for line in complaints(outcome.everything)] == [True] * needs_git, command
        assert outcome.code if needs_git else (outcome.code == 0 and words in outcome.out), command


def test_without_git_a_destination_works_once_its_file_is_named(project, no_git, serve):
    inbox = serve(Inbox())
    project.write({"agent_reach.yaml": f"destinations: {{ops: {{type: webhook, url: '{inbox.url}/hook'}}}}"})
    refused = gauge(project, "--to", "ops", env=no_git, level=90)
    assert (refused.code, inbox.taken) == (2, [])
    assert "install git, or add --settings agent_reach.yaml" in refused.err
    assert gauge(project, "--to", "ops", "--settings", "agent_reach.yaml", env=no_git, level=90).code == 0
    assert inbox.titles == ["main is at 90"]


def test_a_home_that_cannot_be_found_is_not_made_in_the_current_folder(project):
    outcome = project.reach("recipe", "run", "hello", env={"AGENT_REACH_HOME": "~nobody-at-all/state"})
    assert (outcome.code, len(complaints(outcome.err))) == (2, 1)
    assert "set AGENT_REACH_HOME" in outcome.err

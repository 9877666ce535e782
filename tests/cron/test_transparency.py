"""A command cannot tell that `exec` stands before it, and neither can its caller."""

import os
import pty
import signal
import subprocess

import psutil
import pytest

from tests.cron.support import logs, rules, watched
from tests.scheduler.support import are_gone
from tests.support import COMMAND, wait_until

WAIT = "echo $$ > pid.new; mv pid.new pid; while [ ! -e go ]; do sleep 0.02; done"


def started(folder, script, *options, **more):
    process = folder.start("exec", "--name", "backup", *options, "--", "sh", "-c", f"{script}; {WAIT}", **more)
    wait_until((folder.path / "pid").exists)
    return process, psutil.Process(int((folder.path / "pid").read_text()))


def test_it_gets_the_callers_environment_folder_input_files_and_words(folder):
    words = ["{{ x }}", "", "a,b", "--name", "${HOME}", "\udcff", "007"]
    script = '{ env; pwd; cat; cat /dev/fd/$FD; printf "[%s]" "$@"; } > "$0"'
    folder.write({"extra": "on another descriptor"})
    with open(folder.path / "extra") as extra:
        env = {"PATH": os.environ["PATH"], "HOME": str(folder.home), "FD": str(extra.fileno()), "A_TOKEN": "x" * 9}
        folder.env, how = env, {"pass_fds": [extra.fileno()], "cwd": folder.path}
        subprocess.run(["sh", "-c", script, "bare", *words], input=b"in\n", env=env, check=True, **how)
        outcome = folder.reach("exec", "--name", "j", "sh", "-c", script, "ours", *words, stdin=b"in\n", **how)
    assert (outcome.code, outcome.everything) == (0, "")
    assert (folder.path / "ours").read_bytes() == (folder.path / "bare").read_bytes()


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (["sh", "-c", "exit 42"], 42),
        (["sh", "-c", "kill -9 $$"], 137),
        (["no-such"], 127),
        (["./a"], 126),
        (["./b"], 5),
    ],
)
def test_the_exit_code_is_the_one_that_a_shell_would_give(folder, command, code):
    folder.write({"a": "exit 0", "b": "exit 5"})
    (folder.path / "b").chmod(0o755)
    assert folder.reach("exec", "--name", "j", "--", *command).code == code


def test_signals_reach_it_and_one_that_ends_it_ends_the_retries(folder, inbox):
    script = "echo >> tries; trap 'touch heard' USR1; trap 'echo cleaning up; exit 9' TERM"
    process, _ = started(folder, script, "--retry", "3", *inbox.to())
    with process:
        process.send_signal(signal.SIGUSR1)
        wait_until((folder.path / "heard").exists)
        process.terminate()
        assert process.wait(30) == 9
    assert (folder.path / "tries").read_text() == "\n"
    assert "cleaning up" in str(inbox.taken)


def test_it_dies_with_us_and_the_next_run_tells_of_that(folder, inbox):
    process, command = started(folder, "true", *inbox.to())
    with process:
        process.kill()
    wait_until(lambda: are_gone([command]))
    assert watched(folder, "true", *inbox.to()).code == 0
    assert ["crashed" in title for title in inbox.titles] == [True]


def test_a_timeout_asks_the_whole_family_to_end(folder):
    outcome = watched(folder, "trap 'echo asked; exit' TERM; sleep 300 & echo $! > pid; wait", "--timeout", "1")
    assert outcome.code == 124 and "timed out after 1 s" in outcome.err and "asked" in outcome.err
    pid = int((folder.path / "pid").read_text())
    wait_until(lambda: not psutil.pid_exists(pid) or are_gone([psutil.Process(pid)]))


def test_a_retry_that_works_says_nothing_and_reads_a_file_again(folder):
    folder.write({"input": "rows\n"})
    with open(folder.path / "input") as file:
        arguments = ("exec", "--name", "j", "--retry", "2", "sh", "-c", "cat; [ -e once ] || ! touch once")
        with folder.start(*arguments, stdin=file) as process:
            assert (process.communicate(timeout=60), process.returncode) == ((b"", b""), 0)
    assert logs(folder) == "rows\nrows\n"


def test_a_server_that_it_leaves_can_go_on_printing(folder):
    assert watched(folder, "(while [ ! -e go ]; do sleep 0.02; done; echo hello; touch alive) &").code == 0
    folder.write({"go": ""})
    wait_until((folder.path / "alive").exists)


def test_at_a_terminal_the_output_is_shown(folder):
    ours, theirs = pty.openpty()
    with folder.start("exec", "--name", "j", "echo", "hello", stdin=theirs, stdout=theirs, stderr=theirs) as process:
        assert process.wait(60) == 0
    assert os.read(ours, 1000) == b"hello\r\n"
    os.close(ours), os.close(theirs)


def test_ctrl_c_reaches_it_once_and_is_no_alert(folder):
    ours, theirs = pty.openpty()

    def take_the_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.login_tty(theirs)

    process, _ = started(folder, "trap 'echo >> heard; sleep 0.2; exit 130' INT", preexec_fn=take_the_terminal)
    with process:
        os.write(ours, b"\x03")
        assert process.wait(30) == -signal.SIGINT
    assert (folder.path / "heard").read_text() == "\n" and rules(folder) == []
    os.close(ours), os.close(theirs)


def test_it_runs_in_a_folder_that_is_gone(folder):
    line = 'mkdir gone; cd gone; rmdir ../gone; exec "$0" exec --name j sh -c "echo disk quota; exit 7"'
    done = subprocess.run(["sh", "-c", line, *COMMAND], cwd=folder.path, env=folder.env, capture_output=True)
    assert done.returncode == 7 and b"disk quota" in done.stderr


def test_standard_output_can_be_left_to_the_command(folder):
    outcome = watched(folder, "echo rows; echo note >&2", "--pass-output")
    assert (outcome.out, outcome.err, logs(folder)) == ("rows\n", "", "note\n")


def test_runs_of_one_name_take_turns(folder):
    first, _ = started(folder, "trap 'echo first >> order' EXIT")
    second = folder.start("exec", "--name", "backup", "sh", "-c", "echo second >> order")
    with first, second:
        assert watched(folder, "echo other >> order", name="other").code == 0
        folder.write({"go": ""})
        assert (first.wait(60), second.wait(60)) == (0, 0)
    assert (folder.path / "order").read_text().split() == ["other", "first", "second"]


@pytest.mark.parametrize(
    ("files", "options", "env", "said"),
    [
        ({"agent_reach.yaml": "a: ["}, [], {}, "agent_reach.yaml:"),
        ({}, ["--settings", "gone.yaml"], {}, "does not exist"),
        ({}, ["--to", "nobody"], {}, 'no destination "nobody"'),
        ({}, ["--to", "webhook=${UNSET}"], {}, "UNSET"),
        ({}, ["--ping", "nowhere"], {}, "--ping needs a URL"),
        ({"h/store.db": "rubbish" * 99}, ["--every", "1d"], {"AGENT_REACH_HOME": "h"}, "cannot use the store"),
        ({"h": ""}, [], {"AGENT_REACH_HOME": "h"}, "cannot use the store"),
        ({}, [], {"AGENT_REACH_DATABASE_URL": "nonsense"}, "AGENT_REACH_DATABASE_URL"),
    ],
)
def test_it_runs_once_whatever_of_ours_is_broken(folder, files, options, env, said):
    folder.write(files)
    outcome = watched(folder, "echo >> ran; echo disk quota; exit 7", *options, env=env)
    assert (outcome.code, (folder.path / "ran").read_text()) == (7, "\n")
    assert said in outcome.err and outcome.err.count("disk quota") == 1


def test_the_destinations_that_work_hear_of_one_that_does_not(folder, inbox):
    for _ in range(2):
        assert watched(folder, "true", "--to", "pager", *inbox.to()).code == 0
    assert len(inbox.taken) == 1 and "pager" in str(inbox.taken) and rules(folder) == [("backup", "settings")]
    assert watched(folder, "true", *inbox.to()).everything == "" and rules(folder) == []


@pytest.mark.skipif(not psutil.LINUX, reason="the unit of peak memory differs on other systems")
def test_a_gigabyte_of_output_takes_little_memory(folder):
    script = "echo first; head -c 1000000000 /dev/zero; echo; echo last; grep VmHWM /proc/$PPID/status > peak"
    assert watched(folder, script, fresh=True).code == 0
    assert int((folder.path / "peak").read_text().split()[1]) < 80_000
    assert logs(folder) == "first\n[1,000,000,001 bytes are left out]\nlast\n"

"""A command's output goes where the line sends it, and what only collects output gets none."""

import shlex
import subprocess
import tempfile

import pytest

from tests.cron.support import logs, rules
from tests.support import COMMAND, wait_until

BOTH = "echo rows; echo note >&2; echo more"
ONLY_ONCE = "echo attempt; [ -e once ] || ! touch once"


def line(folder, script, after, *options, before=""):
    words = shlex.join([*COMMAND, "exec", "--name", "j", *options, "--", "sh", "-c", script])
    how = {"cwd": folder.path, "env": folder.env, "capture_output": True, "text": True, "timeout": 60}
    return subprocess.run(["sh", "-c", f"{before} {words} {after}"], **how)


@pytest.mark.parametrize(
    ("after", "written", "kept"),
    [
        ("> f", "rows\nmore\n", ["note"]),
        ("| cat > f", "rows\nmore\n", ["note"]),
        (">> f 2>&1", "old\nrows\nnote\nmore\n", ["more", "note", "rows"]),
        ("2>&1 | cat > f", "rows\nnote\nmore\n", ["more", "note", "rows"]),
        ("2>> f", "old\nnote\n", ["more", "note", "rows"]),
        ("> /dev/null", "old\n", ["more", "note", "rows"]),
    ],
)
def test_data_is_left_alone_and_a_log_is_copied(folder, after, written, kept):
    folder.write({"f": "old\n"})
    done = line(folder, BOTH, after)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    assert ((folder.path / "f").read_text(), sorted(logs(folder).split())) == (written, kept)


def test_a_file_with_no_name_is_crons_mail(folder):
    with tempfile.TemporaryFile() as mail:
        with folder.start("exec", "--name", "j", "sh", "-c", BOTH, stdout=mail, stderr=mail) as process:
            assert process.wait(60) == 0
        assert mail.tell() == 0


def test_a_retry_replaces_the_broken_dump(folder):
    assert line(folder, ONLY_ONCE, "; } > f", "--retry", "1", before="{ echo head;").returncode == 0
    assert (folder.path / "f").read_text() == "head\nattempt\n"


def test_a_pipe_gets_no_second_dump_after_a_broken_one(folder):
    done = line(folder, ONLY_ONCE, "| cat", "--retry", "1")
    assert done.stdout == "attempt\n" and "Not tried again" in done.stderr and rules(folder) == [("j", "failed")]


def test_a_file_that_cannot_be_written_fails_the_run(folder):
    folder.write({"f": ""})
    done = line(folder, BOTH, "1< f 2>&1")
    assert done.returncode == 1 and "could not be written" in folder.reach("alerts", "list").out


def test_a_reader_that_stalls_does_not_hold_off_the_timeout(folder):
    reader = "2>&1 | while [ ! -e ended ]; do sleep 0.02; done"
    line(folder, "trap 'touch ended; exit' TERM; yes & wait", reader, "--timeout", "0.5")
    assert rules(folder) == [("j", "failed")]


def test_a_server_that_it_leaves_goes_on_writing_to_the_log(folder):
    line(folder, "(while [ ! -e go ]; do sleep 0.02; done; echo hello) &", "> f 2>&1")
    folder.write({"go": ""})
    wait_until(lambda: (folder.path / "f").read_text() == "hello\n")

"""A forked command must be taken for a new process, or the tests that use one prove nothing."""

from subprocess import PIPE

import pytest

from tests.forked import START_ENV, Forked, can_fork
from tests.support import COMMAND

SHOW = """
    agents: {sh: {type: shell, command: sh -c}}
    workflow: {steps: [{tool: sh, input: {args: ["pwd; echo $HOME"]}}]}
"""


@pytest.mark.parametrize(
    ("command", "stdin"),
    [
        ("--version", b"never read" * 100_000),
        ("recipe run nothing", b""),
        ("recipe run show.yaml --log-level ERROR", b""),
        ("recipe show long.yaml", b""),
        ("logs group -", b"ERROR caf\xc3\xa9 is closed\n" * 10_000),
        ("schedule next @daily --after 2030-01-01", b""),
    ],
    ids=["unread input", "refusal", "folder and environment", "long output", "long input", "time zone"],
)
def test_a_fork_ends_as_a_new_process_does(folder, command, stdin):
    folder.write({"show.yaml": SHOW, "long.yaml": "# long\n" * 100_000})
    folder.env["TZ"] = "CST-8"
    with Forked(
        [*COMMAND, *command.split()], folder.env, folder.path, [], stdin=PIPE, stdout=PIPE, stderr=PIPE
    ) as fork:
        out, err = fork.communicate(stdin, timeout=90)
    fresh = folder.reach(*command.split(), stdin=stdin, fresh=True)
    assert fresh.everything
    assert (fork.returncode, out.decode(), err.decode()) == (fresh.code, fresh.out, fresh.err)


@pytest.mark.parametrize("name", ["PATH", "LANG", "LC_ALL", "PYTHONPATH"])
def test_what_is_read_at_the_start_needs_a_new_process(name):
    assert can_fork(START_ENV | {"HOME": "/"}, {})
    assert not can_fork(START_ENV | {name: "other"}, {})

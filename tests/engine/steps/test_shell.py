import os
import signal

import psutil
import pytest

from tests.support import wait_until

RECIPE = "agents:\n  t: {type: shell, command: %s}\nworkflow:\n  steps:\n    - {tool: t, output_key: out, %s}\n"
# A child, one that ignores SIGTERM, one in its own session, and a daemon that has left the tree altogether.
FAMILY = """\
sleep 100 & echo $! >> pids
(trap '' TERM; exec sleep 100) & echo $! >> pids
%s
echo $$ >> pids; touch ready; wait
""" % (
    "setsid sleep 100 & echo $! >> pids\n(setsid sleep 100 >/dev/null 2>&1 & echo $! >> pids)" if psutil.LINUX else ""
)


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_family_ends(folder):
    pids = (folder.path / "pids").read_text().split()
    assert len(pids) >= 3
    wait_until(lambda: all(map(is_gone, pids)), 5)


def test_values_stay_single_arguments(folder):
    recipe = RECIPE % ("\"printf '<%s>' {{ a | default('x y') }} {{ b }}\"", 'input: {args: ["{{ b }}"]}')
    assert folder.run(recipe, "--var", "b=$(id); 'z").outputs["out"] == "<x y><$(id); 'z><$(id); 'z>"


def test_the_child_sees_only_the_allowed_environment(folder):
    folder.write({".env": "FROM_FILE=1\n"})
    outcome = folder.run(RECIPE % ("env", "input: {env: {GIVEN: 1}}"), env={"STRAY": "1", "https_proxy": "p"})
    names = {line.partition("=")[0] for line in outcome.outputs["out"].splitlines()}
    assert names == {"PATH", "HOME", "LANG", "https_proxy", "GIVEN"}


def test_stdin_cwd_and_only_the_last_newline_goes(folder):
    folder.write({"sub/file": "a\n"})
    assert folder.run(RECIPE % ("cat file -", 'input: {cwd: sub, stdin: "b\\n\\n"}')).outputs["out"] == "a\nb\n"


def test_large_input_and_output_do_not_block_each_other(folder):
    recipe = RECIPE % ("cat", """input: {stdin: "{{ 'x' * 3000000 }}"}, output_filter: len(x)""")
    assert folder.run(recipe).outputs["out"] == 3_000_000


def test_a_timeout_ends_the_whole_tree(folder):
    folder.write({"family.sh": FAMILY})
    outcome = folder.run(RECIPE % ("sh family.sh", "timeout: 1"))
    assert outcome.code == 1
    assert "timed out after 1 s" in outcome.err
    assert_family_ends(folder)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("policy", ["retry: 3, error_handler: e", "for_each: [1, 2]"])
def test_a_signal_ends_the_whole_tree_and_fails_the_run(folder, number, policy):
    folder.write({"family.sh": FAMILY, "r.yaml": RECIPE % ("sh family.sh", policy)})
    with folder.start("recipe", "run", "r.yaml") as process:
        wait_until((folder.path / "ready").exists)
        process.send_signal(number)
        _, err = process.communicate(timeout=20)
    assert process.returncode == 1
    assert f"stopped by {number.name}" in err.decode()
    assert_family_ends(folder)


@pytest.mark.skipif(not psutil.LINUX, reason="the unit of peak memory differs on other systems")
@pytest.mark.parametrize(("redirect", "code"), [("", 1), (">&2", 0)])
def test_a_gigabyte_takes_little_memory_and_fails_only_as_a_steps_output(folder, redirect, code):
    folder.write({"r.yaml": RECIPE % (f"\"sh -c 'head -c 1000000000 /dev/zero {redirect}'\"", "")})
    with folder.start("recipe", "run", "r.yaml", fresh=True) as process:
        peak = 0
        while process.poll() is None:
            with open(f"/proc/{process.pid}/status") as status:
                peak = max([peak, *(int(row.split()[1]) for row in status if row.startswith("VmHWM"))])
        assert ("limit of 16 MiB" in process.stderr.read().decode()) == bool(code)
    assert process.returncode == code
    assert 0 < peak < 100_000


def test_a_step_may_leave_a_server_running(folder):
    pid = folder.run(RECIPE % ("\"sh -c 'sleep 100 & echo $!'\"", "")).outputs["out"]
    assert not is_gone(pid)
    os.kill(int(pid), signal.SIGKILL)

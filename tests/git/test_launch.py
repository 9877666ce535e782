"""Git sees no secret of ours, and does not outlive the run."""

import shutil
import signal
import subprocess

import psutil
import pytest

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import TimedOut
from reach_ci.git.repository import Repository
from tests.support import made_up, wait_until


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_git_that_hangs(repo, tmp_path_factory, stop):
    repo.commit({"a.py": "a = 1\n"})
    spy = tmp_path_factory.mktemp("spy")
    (spy / "git").write_text(
        f'#!/bin/sh\nenv >> {spy}/seen\ncase " $* " in *" diff "*) echo $$ > {spy}/pid; exec sleep 60;; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    (spy / "git").chmod(0o755)
    secrets = dict.fromkeys(("OPENAI_API_KEY", "GITLAB_TOKEN", "CI_JOB_TOKEN", "ANYTHING"), secret := made_up())
    needed = {"SSH_AUTH_SOCK": f"{spy}/agent", "GIT_SSH_COMMAND": "ssh -4", "no_proxy": "example.com"}
    env = secrets | needed | {"PATH": f"{spy}:{repo.env['PATH']}"}
    with repo.start("ci", "review", env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        wait_until(lambda: (spy / "pid").exists() and (spy / "pid").read_text())
        run.send_signal(stop)
    wait_until(lambda: has_ended(int((spy / "pid").read_text())))
    seen = (spy / "seen").read_text()
    assert secret not in seen
    assert {f"{name}={value}" for name, value in needed.items()} <= set(seen.splitlines())


def test_time_limits(tmp_path):
    nap = ("-c", "alias.nap=!sleep 60", "nap")
    assert "timed out" in Repository(tmp_path).attempt(*nap, timeout=0.05).complaint
    with pytest.raises(TimedOut):
        Repository(tmp_path, Deadline(0.05)).attempt(*nap)

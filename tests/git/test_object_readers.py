"""One `git cat-file` serves a run, and ends with it."""

import random
from contextlib import ExitStack

import psutil
import pytest

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import TimedOut
from reach_ci.core.parallel import parallel_map
from reach_ci.git.repository import GitError, Repository


def readers():
    return [child.pid for child in psutil.Process().children() if "cat-file" in child.cmdline()]


def test_answers_of_every_kind_and_size_stay_in_step(repo):
    files = {"empty": "", "like an answer": "0 blob 3\nabc\n", "large": "row\n" * 100_000, "folder/a": "a"}
    repo.commit(files)
    expected = {f"HEAD:{path}": text.encode() for path, text in files.items()}
    expected |= dict.fromkeys(["HEAD", "HEAD:folder", "", "HEAD:two\nlines", "HEAD:x blob 7", "HEAD:" + "y" * 70_000])
    draw, repository = random.Random(1), Repository(repo.path)
    requests = [draw.choices(list(expected), k=draw.randrange(12)) for _ in range(30)]
    with ExitStack() as run:
        repository.keep_reading_until(run)
        answers = parallel_map(repository.blobs, requests, 3)
    assert answers == [[expected[name] for name in names] for names in requests]


def test_it_is_kept_only_for_a_run_and_sees_what_comes_meanwhile(repo):
    repository = Repository(repo.path)
    with ExitStack() as run:
        repository.keep_reading_until(run)
        assert repository.blobs(["HEAD:new"]) == [None]
        [first] = readers()
        repo.commit({"new": "text"})
        repo.git("gc", "--quiet")
        assert repository.within(Deadline(60)).blobs(["HEAD:new"]) == [b"text"]
        assert readers() == [first]
    assert repository.blobs(["HEAD:new"]) == [b"text"]
    assert readers() == []


def test_one_that_hangs_is_ended_and_not_asked_again(repo, tmp_path_factory, monkeypatch):
    repo.commit({"a": "a"})
    slow = tmp_path_factory.mktemp("slow") / "git"
    slow.write_text("#!/bin/sh\nsleep 60\n")
    slow.chmod(0o755)
    repository = Repository(repo.path)
    with ExitStack() as run:
        repository.keep_reading_until(run)
        with monkeypatch.context() as patch, pytest.raises(TimedOut):
            patch.setenv("PATH", str(slow.parent), prepend=":")
            repository.within(Deadline(0.2)).blobs(["HEAD:a"])
        assert readers() == []
        assert repository.blobs(["HEAD:a"]) == [b"a"]


def test_a_failure_has_what_git_said(tmp_path):
    (tmp_path / ".git").write_text("nonsense")
    with pytest.raises(GitError, match="git failed: fatal: invalid gitfile"):
        Repository(tmp_path).blobs(["HEAD:a"])

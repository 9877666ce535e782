"""A project on a fake forge. The fixture `team` gives one for each forge."""

import itertools
import re
import shutil

import pytest

from tests.fakes.github import FakeGitHub
from tests.fakes.gitlab import FakeGitLab
from tests.fakes.model import claim, findings, prompt_of
from tests.support import Folder


def numbered(word, count=60):
    return "".join(f"{word}_{number} = {number}\n" for number in range(1, count + 1))


def flags_marked_lines(body):
    """A stand-in reviewer: each added line that says BUG is a defect, and no reply changes its mind."""
    if '"withdraw": false' in prompt_of(body):
        return {"reply": "It still fails."}
    claims = []
    for section in prompt_of(body).split("\n## ")[1:]:
        path = section.partition(" (")[0]
        for number, text in re.findall(r"(?m)^(\d+)\+(.*BUG.*)$", section):
            claims.append(claim(text, path=path, line=int(number), replacement=text.replace("BUG", "fine")))
    return findings(*claims)


def start_project(repo, origin):
    """Push `main` and `feature` to a new bare repository."""
    repo.git("init", "--quiet", "--bare", "--template=", "--initial-branch=main", str(origin))
    repo.git("config", "--file", str(origin / "config"), "receive.autoGc", "false")
    repo.git("remote", "add", "origin", str(origin))
    repo.commit({"app.py": numbered("app"), "old.py": numbered("moved")})
    repo.git("checkout", "--quiet", "-b", "feature")
    repo.commit({"notes.txt": "A start.\n"})
    repo.git("push", "--quiet", "origin", "main", "feature")


class Team:
    """A project on a forge, with a merge request from `feature`, and a runner for its jobs."""

    def __init__(self, repo, model, tmp_path, serve, forge_class, project):
        """`project` holds what `start_project` made, as `work` and `origin.git`."""
        self.repo, self.model, self._tmp, self._serve, self._class = repo, model, tmp_path, serve, forge_class
        self.is_gitlab = forge_class is FakeGitLab
        self.token_name = "GITLAB_TOKEN" if self.is_gitlab else "GITHUB_TOKEN"
        self.origin = tmp_path / "origin.git"
        self._jobs = itertools.count()
        model.will(flags_marked_lines)
        shutil.copytree(project / "origin.git", self.origin)
        shutil.rmtree(repo.path / ".git")
        shutil.copytree(project / "work", repo.path, dirs_exist_ok=True)
        repo.git("remote", "set-url", "origin", str(self.origin))
        self.restart()

    def restart(self, **options):
        self.forge = self._serve(self._class(self.origin, **options))

    def push(self, files, message="Change"):
        commit = self.repo.commit(files, message)
        self.repo.git("push", "--quiet", "--force", "origin", "HEAD")
        return commit

    def push_to_main(self, files):
        self.repo.git("checkout", "--quiet", "main")
        self.push(files)
        self.repo.git("checkout", "--quiet", "feature")

    def edit(self, name, old, new):
        text = (self.repo.path / name).read_text()
        assert old in text
        return self.push({name: text.replace(old, new, 1).encode()})

    def job(self, kind=None, **checkout):
        """A fresh shallow clone, with the variables that the runner would set."""
        kind = kind or self.forge.kinds[0]
        place = self._tmp / f"job{next(self._jobs)}"
        job = Folder(self.forge.checkout(place / "checkout", kind, **checkout), place / "home")
        job.env |= self.forge.ci_env(job.path, place / "runner", kind) | self.model.env()
        job.env[self.token_name] = self.forge.token
        return job

    def review(self, *arguments, **options):
        return self.job().review(*arguments, **options)

    def cost_of(self, action):
        """The outcome, the prompts and the writes of one action."""
        calls, writes = len(self.model.requests), len(self.forge.writes)
        outcome = action()
        return outcome, self.model.prompts[calls:], self.forge.writes[writes:]

    @property
    def summary(self):
        [comment] = [each for each in self.forge.comments if each.author == self.forge.bot and ":summary:" in each.body]
        return comment.body

    @property
    def places(self):
        return sorted((thread.path, thread.new_line or -thread.old_line) for thread in self.forge.threads)

    @property
    def thread_route(self):
        return "/discussions$" if self.is_gitlab else "/reviews$"

    @property
    def comment_route(self):
        return "/notes$" if self.is_gitlab else "/issues/1/comments$"


only_gitlab = pytest.mark.parametrize("team", [FakeGitLab], indirect=True, ids=["gitlab"])
only_github = pytest.mark.parametrize("team", [FakeGitHub], indirect=True, ids=["github"])

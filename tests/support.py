"""What tests use to run the real command on real files."""

import json
import os
import random
import resource
import string
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

from tests.forked import START_ENV, Forked, can_fork

ROOT = Path(__file__).parent.parent
COMMAND = [str(Path(sys.executable).with_name("agent-reach"))]

_ALWAYS_FRESH = bool(os.environ.get("REACH_CI_FRESH"))
_SECONDS_TO_END = 90
_random = random.Random(20270102)


def made_up(length=24, alphabet=string.ascii_letters + string.digits):
    """Random text. Credentials are built from it at run time, so that the repository holds none."""
    return "".join(_random.choices(alphabet, k=length))


def github_token():
    return "ghp" + "_" + made_up(36)


def wait_until(condition, seconds=20):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "the condition never came true"
        time.sleep(0.02)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def outputs(self):
        assert self.code == 0, self.err
        return self.json["outputs"]

    @property
    def steps(self):
        return {step["name"]: step for step in self.json["steps"]}

    @property
    def findings(self):
        return self.json["report"]["findings"]

    @property
    def files(self):
        return {file["path"]: file for file in self.json["report"]["data"]["files"]}

    @property
    def everything(self):
        return self.out + self.err


class Folder:
    """A folder to work in, with an environment that holds nothing of the developer's."""

    def __init__(self, path, home):
        self.path = path
        self.home = home
        path.mkdir(parents=True, exist_ok=True)
        home.mkdir(parents=True, exist_ok=True)
        self.env = START_ENV | {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
        self.env["AGENT_REACH_SPARE_DIR"] = str(home.with_name(f"{home.name}-spare"))
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())

    def start(self, *arguments, env=None, fresh=False, limits=None, **options):
        """In a fork, unless `fresh`, an option of Popen or `env` needs a new process. `limits` go by RLIMIT."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command, env = [*COMMAND, *map(str, arguments)], self.env | (env or {})
        options, limits = {"cwd": self.path} | pipes | options, list((limits or {}).items())
        if can_fork(env, options) and not (fresh or _ALWAYS_FRESH):
            return Forked(command, env, limits=limits, **options)
        if limits:
            options["preexec_fn"] = lambda: [resource.setrlimit(kind, (most, most)) for kind, most in limits]
        return subprocess.Popen(command, env=env, **options)

    def reach(self, *arguments, stdin=b"", cwd=None, **options):
        """Run the command to its end."""
        with self.start(*arguments, cwd=cwd or self.path, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout=_SECONDS_TO_END)
            finally:
                process.kill()
        outcome = Outcome(process.returncode, out.decode(), err.decode())
        assert "Traceback" not in outcome.err or "DEBUG" in arguments, outcome.err
        assert "a bug in reach-ci" not in outcome.err, outcome.err
        return outcome

    def run(self, recipe, *arguments, **options):
        """Run the recipe with this text, for JSON."""
        self.write({"recipe.yaml": recipe})
        return self.reach("run", "--config", "recipe.yaml", "--format", "json", *arguments, **options)

    def review(self, *arguments, **options):
        return self.reach("ci", "review", "--format", "json", *arguments, **options)

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.path, env=self.env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="replace").strip()

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--all", "--force")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

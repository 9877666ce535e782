"""A CI job from an empty environment to the posted review, beside ai-review and pr-agent.

python -m benchmarks.cold FOLDER --python312 PATH

Each job starts as in a Python image: an interpreter with pip, and no cache. reach-ci runs the install step of its
pipeline files, on the last commit. A peer runs `pip install` into the image itself, which spares it a venv.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from benchmarks.measure import Cost, measure, median, print_table
from benchmarks.releases import git
from benchmarks.review import CHANGES, PEERS, first_review, make_origin, reach
from tests.fakes.github import FakeGitHub
from tests.fakes.gitlab import FakeGitLab
from tests.pipelines.support import install_step
from tests.support import ROOT

OURS = {
    "reach-ci, GitLab job": ("ci-templates/gitlab.yml", FakeGitLab),
    "reach-ci, GitHub Action": ("action.yml", FakeGitHub),
}
_FLOOR = "Only fetching uv, and the model's 1 s"
# How this machine reaches its package index.
_NETWORK = ("PIP_", "UV_", "SSL_", "REQUESTS_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


def bare_image(python, scratch):
    """Gives its environment."""
    subprocess.run([python, "-m", "venv", Path(scratch, "image")], check=True)
    env = {name: value for name, value in os.environ.items() if name.upper().startswith(_NETWORK)}
    env = {name: value for name, value in env.items() if "CACHE" not in name}
    env |= {"PATH": f"{scratch}/image/bin:{os.environ['PATH']}"}
    return env | dict.fromkeys(["HOME", "TMPDIR", "RUNNER_TEMP"], scratch)


def floor(python):
    """A job that only fetches the installer and waits for the model."""
    with tempfile.TemporaryDirectory() as scratch:
        script = "pip install --quiet --disable-pip-version-check --no-compile --target uv uv"
        install = measure(["bash", "-c", script], scratch, bare_image(python, scratch))
    return install, install._replace(wall=install.wall + 1)


def cold_job(script, program, setup, forge_class, python, origin, source):
    """The cost of the install, and of the whole job."""
    with tempfile.TemporaryDirectory() as scratch:
        env = bare_image(python, scratch)
        env |= {"REACH_CI_SOURCE": f"git+{source.as_uri()}", "GITHUB_ACTION_PATH": str(source)}
        install = measure(["bash", "-eo", "pipefail", "-c", script], scratch, env | {"REACH_CI_PYTHON": "python3"})
        [installed] = Path(scratch).glob(f"*/bin/{program}")
        review, _ = first_review(str(installed), setup, forge_class, origin)
    return install, Cost(install.wall + review.wall, install.cpu + review.cpu, review.megabytes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the inputs")
    parser.add_argument("--python312", default="python3.12", help="pr-agent needs Python 3.12, so all get it")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    origin = make_origin(arguments.folder.resolve(), *CHANGES["small"])
    jobs = {name: (install_step(file), "agent-reach", reach, forge) for name, (file, forge) in OURS.items()}
    for name, (requirement, *rest) in PEERS.items():
        jobs[name] = (f"pip install --quiet '{requirement}'", name, *rest)
    with tempfile.TemporaryDirectory() as clone:
        git(ROOT, "clone", "--quiet", ".", clone)
        shared = (arguments.python312, origin, Path(clone))
        turns = [
            {name: cold_job(*job, *shared) for name, job in jobs.items()} | {_FLOOR: floor(arguments.python312)}
            for _ in range(arguments.runs)
        ]
    installs, wholes = ({name: median([turn[name][part] for turn in turns]) for name in turns[0]} for part in (0, 1))
    rows = [
        [name, f"{installs[name].wall:.1f}", f"{whole.wall:.1f}", f"{whole.cpu:.1f}"]
        + [f"{wholes[peer].wall / whole.wall:.1f}" for peer in PEERS]
        for name, whole in wholes.items()
    ]
    print_table(["", "Install s", "Whole job s", "CPU s", *(f"Times as fast as {peer}" for peer in PEERS)], rows)


if __name__ == "__main__":
    main()

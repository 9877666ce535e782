"""What tests use to install this project and to run other people's programs."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from tests.support import ROOT, Outcome

# The programs from PyPI are beside the interpreter, whether or not its environment is active.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name, path=PATH)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)} on PATH; .ci/run shows how")


def execute(folder, *command, env=None):
    env = folder.env | {"PATH": PATH} | (env or {})
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 600}
    done = subprocess.run(list(map(str, command)), cwd=folder.path, env=env, **options)
    return Outcome(done.returncode, done.stdout, done.stderr)


def succeed(folder, *command, env=None):
    outcome = execute(folder, *command, env=env)
    assert outcome.code == 0, outcome.everything
    return outcome


def copy_project(folder):
    ignored = [line.strip("/") for line in (ROOT / ".gitignore").read_text().split()]
    shutil.copytree(ROOT, folder.path, ignore=shutil.ignore_patterns(".git", *ignored), dirs_exist_ok=True)


def offline_pip(tmp_path_factory):
    """Variables with which pip and uv can install this project from disk. Dependencies are fetched once a process."""
    wheels = tmp_path_factory.getbasetemp() / "wheels"
    if not wheels.exists():
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())
        wanted = project["project"]["dependencies"] + project["build-system"]["requires"] + ["uv"]
        wanted += project["project"]["optional-dependencies"]["linters"]
        fetched = tmp_path_factory.mktemp("fetched")
        pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
        subprocess.run([*pip, "wheel", "--wheel-dir", fetched, *wanted], check=True)
        fetched.rename(wheels)
    for_pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    return for_pip | {"UV_OFFLINE": "1", "UV_FIND_LINKS": str(wheels)}


def install_step(file):
    """The script with which a pipeline file installs reach-ci into `$tools`."""

    def texts(value):
        if isinstance(value, dict | list):
            return [text for item in (value.values() if isinstance(value, dict) else value) for text in texts(item)]
        return [value] if isinstance(value, str) else []

    documents = list(yaml.safe_load_all((ROOT / file).read_text()))
    return next(text for text in texts(documents) if "with_uv" in text)

"""The wheel holds what the program needs, and works away from the checkout."""

import json
import sys
import zipfile

import pytest

from tests.pipelines.support import copy_project, offline_pip, succeed
from tests.support import ROOT, Folder, github_token

pytestmark = pytest.mark.slow

IGNORED = ["recipes/.env", "reach_ci/.env", "reach_ci/__pycache__/a.pyc", "reach_ci/core/.mypy_cache/a.json"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    place = tmp_path_factory.mktemp("wheel")
    project = Folder(place / "project", place / "home")
    copy_project(project)
    project.write(dict.fromkeys(IGNORED, "stray"))
    # This goes by way of the source archive, and so checks that too.
    succeed(project, sys.executable, "-m", "build", "--no-isolation", "--outdir", place)
    [file] = place.glob("*.whl")
    return file


def test_the_wheel_holds_the_code_recipes_and_templates_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (file for file in (ROOT / "reach_ci").rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    code = {file.relative_to(ROOT).as_posix() for file in files}
    data = [*(ROOT / "recipes").rglob("*.yaml"), *(ROOT / "ci-templates").iterdir()]
    packaged = {f"reach_ci/packaged/{file.relative_to(ROOT).as_posix()}" for file in data}
    assert names == code | packaged
    assert "reach_ci/py.typed" in names


def test_the_installed_wheel_reviews_and_writes_a_pipeline(wheel, repo, tmp_path, tmp_path_factory):
    succeed(repo, sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python"]
    succeed(repo, *pip, "install", "--no-compile", wheel, env=offline_pip(tmp_path_factory))
    command = tmp_path / "venv/bin/agent-reach"

    repo.commit({"key.py": f"token = '{github_token()}'\n", "total.py": "total = missing + 1\n"})
    review = succeed(repo, command, "ci", "review", "--format=json", "--fail-on=never")
    assert sorted(finding["path"] for finding in review.findings) == ["key.py", "total.py"]

    assert "is a local path" in succeed(repo, command, "ci", "init", "gitlab").err
    assert json.dumps(str(wheel)) in (repo.path / ".gitlab/reach-ci.yml").read_text()

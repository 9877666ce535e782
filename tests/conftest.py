import os
import shutil
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.fakes.github import FakeGitHub
from tests.fakes.gitlab import FakeGitLab
from tests.fakes.model import FakeModel
from tests.fakes.postgres import database_url, postgres  # noqa: F401
from tests.fakes.real_gitea import gitea  # noqa: F401
from tests.fakes.server import Server
from tests.merge_requests.support import Team, start_project
from tests.store.support import DATABASE, Inbox
from tests.support import Folder

settings.register_profile(
    "seeded", derandomize=True, max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "work", tmp_path / "home")


def _new_repository(place):
    folder = Folder(place / "work", place / "home")
    folder.git("init", "--quiet", "--template=", "--initial-branch=main")
    folder.git("config", "maintenance.auto", "false")  # Or each commit starts a second process.
    folder.commit({"README.md": "# Shop\n"}, "Start")
    return folder


@pytest.fixture(scope="session")
def repo_to_copy(tmp_path_factory):
    return _new_repository(tmp_path_factory.mktemp("repo")).path


@pytest.fixture
def repo(folder, repo_to_copy):
    """A repository on `main`, with one commit."""
    shutil.copytree(repo_to_copy, folder.path, dirs_exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def project_to_copy(tmp_path_factory):
    place = tmp_path_factory.mktemp("project")
    start_project(_new_repository(place), place / "origin.git")
    return place


@pytest.fixture(params=[FakeGitLab, FakeGitHub], ids=["gitlab", "github"])
def team(request, repo, model, tmp_path, serve, project_to_copy):
    team = Team(repo, model, tmp_path, serve, request.param, project_to_copy)
    yield team
    assert (team.forge.quick_actions, team.forge.mentions, team.forge.impatient) == ([], [], [])


@pytest.fixture
def serve():
    """Start a loopback server, given as itself or as a function from request to response."""
    with ExitStack() as stack:
        yield lambda server: stack.enter_context(server if isinstance(server, Server) else Server(server))


@pytest.fixture
def model(serve):
    """A scripted model. A request that a real provider would refuse fails the test."""
    fake = serve(FakeModel())
    yield fake
    assert fake.violations == []


@pytest.fixture
def inbox(serve):
    return serve(Inbox())


@pytest.fixture(params=["sqlite", "postgres"])
def either_store(request, folder):
    if request.param == "postgres":
        folder.env[DATABASE] = request.getfixturevalue("database_url")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("REACH_CI_FORBID_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, and REACH_CI_FORBID_SKIPS is set.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

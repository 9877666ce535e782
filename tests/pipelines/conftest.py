import pytest

from tests.pipelines.support import copy_project, offline_pip
from tests.support import Folder


@pytest.fixture
def pip_env(tmp_path_factory):
    return offline_pip(tmp_path_factory)


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """This project as it stands, committed to a repository of its own."""
    place = tmp_path_factory.mktemp("published")
    folder = Folder(place / "reach-ci", place / "home")
    copy_project(folder)
    folder.git("init", "--quiet", "--initial-branch=main")
    folder.commit({})
    return folder


@pytest.fixture
def source(published):
    return f"git+{published.path.as_uri()}@{published.git('rev-parse', 'HEAD')}"


@pytest.fixture
def planted(tmp_path):
    """Files that Python or a careless job would run. The test fails if one does."""
    trace = tmp_path / "planted-code-ran"
    code = f"open({str(trace)!r}, 'a').write(__file__)\n"
    modules = ["venv/__init__", "venv/__main__", "reach_ci/__init__", "pip", "ensurepip", "sitecustomize"]
    yield {f"{name}.py": code for name in [*modules, "json", "click", "setup"]} | {"uv.toml": "no-build = true\n"}
    assert not trace.exists(), trace.read_text()

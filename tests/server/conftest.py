from contextlib import ExitStack

import pytest

from tests.server.support import GREET, Gate, Running
from tests.support import Folder, made_up


@pytest.fixture
def start(folder):
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Running(folder, *arguments, **options))


@pytest.fixture
def gate(serve, folder):
    gate = serve(Gate())
    folder.write({"gated.yaml": gate.recipe})
    return gate


def _greeter(tmp_path_factory, *arguments, **options):
    root = tmp_path_factory.mktemp("server")
    folder = Folder(root / "work", root / "home")
    folder.write({"greet.yaml": GREET})
    return Running(folder, "--config", "greet.yaml", *arguments, **options)


@pytest.fixture(scope="package")
def plain(tmp_path_factory):
    """One server for the tests that change nothing which others see."""
    exposed = [word for name in ("disk-check", "log-inspect", "hn-digest") for word in ("--expose", name)]
    with _greeter(tmp_path_factory, *exposed, env={"PATHS": "."}) as server:
        yield server


@pytest.fixture(scope="package")
def guarded(tmp_path_factory):
    arguments = ("--enable-metrics", "--allow-host", "reach.example", "--health-check-path", "/healthz")
    with _greeter(tmp_path_factory, *arguments, token=made_up(32)) as server:
        yield server

import os

import pytest

from reach_ci import Agent


@pytest.fixture
def here(folder, model, monkeypatch):
    """This process, in the folder and with its environment."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    folder.env |= model.env()
    for name, value in folder.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(folder.path)
    return folder


@pytest.fixture
def try_call(here, model):
    """What the model hears when it makes one call."""

    def run(tools, name, arguments, **options):
        from tests.fakes.model import calling

        model.will(calling((name, arguments)), "Done.")
        assert Agent(tools, **options).run("Try it") == "Done."
        return model.heard[-1]

    return run

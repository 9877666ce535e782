import pytest

from tests.dashboard.support import Site
from tests.store.conftest import *  # noqa: F403


@pytest.fixture
def site(folder):
    return Site(folder)

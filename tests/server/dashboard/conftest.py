import pytest

from tests.server.dashboard.support import Site


@pytest.fixture
def site(folder, either_store):
    return Site(folder)

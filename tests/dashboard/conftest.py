import pytest

from tests.dashboard.support import Site
from tests.store.conftest import database_url, either_store, inbox, postgres  # noqa: F401


@pytest.fixture
def site(folder, either_store):  # noqa: F811
    return Site(folder)

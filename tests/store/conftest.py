import pytest

from tests.fakes.postgres import database_url, postgres  # noqa: F401
from tests.store.support import DATABASE, Inbox


@pytest.fixture
def inbox(serve):
    return serve(Inbox())


@pytest.fixture(params=["sqlite", "postgres"])
def either_store(request, folder):
    if request.param == "postgres":
        folder.env[DATABASE] = request.getfixturevalue("database_url")

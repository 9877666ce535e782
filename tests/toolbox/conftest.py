import pytest

from tests.store.support import Inbox


@pytest.fixture
def inbox(serve):
    return serve(Inbox())

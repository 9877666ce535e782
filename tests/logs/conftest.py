import pytest

from tests.fakes.server import Response
from tests.logs.support import Runs, Watch


@pytest.fixture
def watch(folder, serve):
    return Watch(folder, serve(lambda request: Response({})))


@pytest.fixture
def runs(tmp_path):
    return Runs(tmp_path)

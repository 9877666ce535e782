import pytest

from tests.scheduler.support import Scheduler


@pytest.fixture
def start(folder):
    """Start a real scheduler, and wait until it runs."""
    started = []

    def start(*arguments, wait=True, within=folder, **options):
        started.append(Scheduler(within, *arguments, **options))
        if wait:
            started[-1].wait_for("Running ")
        return started[-1]

    yield start
    for scheduler in started:
        scheduler.kill()
    for scheduler in started:
        assert "Traceback" not in scheduler.log and "a bug in" not in scheduler.log, scheduler.log

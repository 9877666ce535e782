"""Servers on PostgreSQL, whose tasks workers run."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.fakes.postgres import dump
from tests.support import made_up, wait_until
from tests.workers.fleet import Calls, Fleet


@pytest.fixture
def fleet(folder, database_url, serve):
    with closing(Fleet(folder, database_url, serve(Calls(held="two")))) as fleet:
        yield fleet


def test_a_workers_task_is_followed_and_counted_from_any_server(fleet, start):
    secret = made_up()
    first, second = start("--config", "calls.yaml", "--max-queued", 1), start("--enable-metrics")
    task_id = first.submit(name="a", api_token=secret)
    assert first.post("/tasks").status_code == 429
    first.kill()
    assert secret.encode() not in dump(fleet.url)
    assert (second.task(task_id)["status"], second.metrics()["tasks", "queued"]) == ("queued", 1)
    fleet.start()
    events = second.events(task_id)
    while next(events)[2].get("name") != "two":
        pass
    assert second.task(task_id)["status"] == "running"
    fleet.calls.go.set()
    assert list(events)[-1][2]["result"]["outputs"] == {"three": "done"}
    seen = second.metrics()
    assert [seen["workflow_total", "success"], seen["step_duration_seconds_count", "two"]] == [1, 1]
    assert [second.get(path).status_code for path in ("/", f"/runs/{task_id}")] == [200, 200]
    assert secret.encode() not in dump(fleet.url)


def test_a_pinned_run_is_left_to_its_queues_worker(fleet, start):
    fleet.calls.go.set()
    server = start("--config", "calls.yaml", "--queue", "web1")
    other = fleet.start()
    with ThreadPoolExecutor() as threads:
        run = threads.submit(server.run, name="a")
        wait_until(lambda: fleet.statuses() == {"queued": 1})
        pinned = fleet.start("--queue", "web1")
        run_id = run.result()["run_id"]
    assert run.result()["status"] == "ok"
    assert (run_id in fleet.log(pinned), run_id in fleet.log(other)) == (True, False)


def test_health_answers_while_the_database_is_away_and_calls_wait_for_it(fleet, start, postgres):
    fleet.calls.go.set()
    server = start("--config", "calls.yaml")
    postgres.stop()
    with ThreadPoolExecutor(50) as threads:
        calls = [threads.submit(server.submit) for _ in range(48)]
        run = threads.submit(server.run)
        assert {server.get("/health").status_code for _ in range(20)} == {200}
        postgres.start()
    assert run.result()["status"] == "ok"
    assert fleet.statuses() == {"queued": len({call.result() for call in calls})} == {"queued": 48}

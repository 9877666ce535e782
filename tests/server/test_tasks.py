import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from reach_ci.core.deadline import Deadline
from reach_ci.runs.request import RunRequest
from reach_ci.store import metrics, queued_runs
from reach_ci.store.database import Store
from reach_ci.workers.perform import ATTEMPT_LIMIT, perform
from reach_ci.workers.queue import submit
from tests.server.support import GREET, Running, stored_bytes
from tests.support import Folder, made_up, wait_until


def steps(events):
    return [(data["name"], data["status"]) for _, kind, data in events if kind == "step"]


def test_a_task_is_accepted_and_polled(plain):
    answer = plain.post("/tasks", {"recipe": "greet", "vars": {"who": "Ana"}})
    task_id = answer.json()["task_id"]
    assert (answer.status_code, answer.headers["Location"]) == (202, f"/tasks/{task_id}")
    task = plain.ended(task_id)
    assert (task["status"], task["result"]["run_id"]) == ("ok", task_id)
    assert task["result"]["outputs"] == {"said": "Hello Ana 1"}
    for path in (task_id[:8], "%00", "none/events"):
        assert plain.get(f"/tasks/{path}").status_code == 404


def test_events_are_replayed_from_the_start_or_from_an_id(plain):
    task_id = plain.submit()
    events = list(plain.events(task_id))
    assert steps(events) == [("greet", "running"), ("greet", "ok")]
    assert events[-1][1:] == ("end", plain.task(task_id))
    assert list(plain.events(task_id, headers={"Last-Event-ID": events[1][0]})) == events[2:]


def test_events_are_live_from_a_process_that_does_not_run_the_task(start, gate):
    runner = start("--config", "gated.yaml")
    task_id = runner.submit()
    wait_until(lambda: gate.calls("/wait"))
    events, seen = start().events(task_id), []
    while ("wait", "running") not in steps(seen):
        seen.append(next(events))
    assert runner.task(task_id)["status"] == "running"
    gate.open.set()
    assert steps(events) == [("wait", "ok"), ("last", "running"), ("last", "ok")]
    assert gate.calls("/wait") == 1


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_tasks_survive_a_restart_and_their_vars_are_then_erased(folder, start, gate, serve, how):
    secret = made_up()
    arguments = ("--config", "gated.yaml", "--concurrency", 1, "--grace", 0, "--enable-metrics")
    server = start(*arguments)
    ids = [server.submit(code=secret) for _ in range(3)]
    wait_until(lambda: gate.calls("/wait"))
    assert [server.task(each)["status"] for each in ids] == ["running", "queued", "queued"]
    server.process.send_signal(how)
    assert server.process.wait(60) == (0 if how == signal.SIGTERM else -how)
    assert secret.encode() not in stored_bytes(folder)

    gate.open.set()
    server = start(*arguments)
    assert [server.ended(each)["status"] for each in ids] == ["ok"] * 3
    assert [gate.calls(path) for path in ("/first", "/wait", "/last/first")] == [3, 4, 3]
    assert {request.headers["X-Code"] for request in gate.requests} == {secret}
    assert ("wait", "failed") not in steps(server.events(ids[0]))
    assert [server.metrics()["workflow_total", status] for status in ("success", "error")] == [3, 0]
    wait_until(lambda: b"sealed1:" not in stored_bytes(folder))


def test_stopping_ends_the_steps_processes_and_tells_nobody_of_a_failure(folder, start, serve):
    hook = serve(lambda request: None)
    step = "{tool: nap, needs: []}"
    folder.write(
        {"nap.yaml": f"agents: {{nap: {{type: shell, command: sleep 25}}}}\nworkflow: {{steps: [{step}, {step}]}}"}
    )
    server = start("--config", "nap.yaml", "--grace", 0, "--to", f"webhook={hook.url}/in")
    events = server.events(server.submit())
    next(events)
    parent = psutil.Process(server.process.pid)
    wait_until(lambda: [child.name() for child in parent.children()].count("sleep") == 2)
    children = parent.children()
    assert server.stop() == 0
    assert "end" not in [kind for _, kind, _ in events]
    assert not any(child.is_running() and child.status() != "zombie" for child in children)
    assert hook.requests == []


def test_a_stopping_server_finishes_what_it_can_within_the_grace(start, gate):
    server = start("--config", "gated.yaml", "--grace", 60)
    with ThreadPoolExecutor() as threads:
        run, task_id = threads.submit(server.run), server.submit()
        wait_until(lambda: gate.calls("/wait") == 2)
        events = server.events(task_id)
        next(events)
        server.process.terminate()
        list(events)  # The stream closes once the server is draining.
        gate.open.set()
        assert run.result()["status"] == "ok"
    assert server.process.wait(60) == 0
    assert f"Task {task_id}: ok" in server.log


def test_a_full_queue_answers_429_and_a_refused_call_queues_nothing(start, gate):
    server = start("--config", "gated.yaml", "--concurrency", 1, "--max-queued", 3, "--enable-metrics")
    server.submit()
    wait_until(lambda: gate.calls("/wait"))
    assert server.post("/tasks", {"vars": {"other": 1}}).status_code == 422
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda _: server.post("/tasks"), range(8)))
    assert sorted(answer.status_code for answer in answers) == [202] * 3 + [429] * 5
    assert [server.metrics()["tasks", status] for status in ("queued", "running")] == [3, 1]


def test_a_task_whose_recipe_is_gone_fails_with_the_reason(folder, start, gate):
    folder.write({"greet.yaml": GREET})
    server = start("--config", "gated.yaml", "--expose", "greet.yaml", "--concurrency", 1)
    server.submit()
    task_id = server.submit("greet")
    folder.write({"greet.yaml": None})
    gate.open.set()
    task = server.ended(task_id)
    assert task["status"] == task["result"]["status"] == "failed"
    assert "there is no recipe file greet.yaml" in task["result"]["errors"][0]


def test_a_server_in_another_folder_leaves_the_task_alone(folder, start, gate):
    server = start("--config", "gated.yaml")
    task_id = server.submit()
    wait_until(lambda: gate.calls("/wait"))
    server.kill()
    with Running(Folder(folder.path.with_name("other"), folder.home)) as other:
        wait_until(lambda: other.task(task_id)["status"] == "queued")
        assert f"only a server started in {folder.path}" in other.log
    assert gate.calls("/wait") == 1


def test_a_task_that_keeps_killing_its_process_is_given_up(tmp_path):
    with closing(Store(tmp_path)) as store:
        task_id = submit(store, RunRequest(recipe="none"))
        for _ in range(ATTEMPT_LIMIT):
            queued_runs.start(store, task_id)
        assert [perform(store, task_id, Deadline()) for _ in range(2)] == ["failed"] * 2
        assert "given up" in queued_runs.find(store, task_id).error
        assert metrics.read(store) == {metrics.Series("workflow", "error"): 1}


def test_a_task_that_was_resumed_by_hand_is_ok(folder, start):
    folder.write({"r.yaml": "agents: {it: {type: shell, command: test -e mended}}\nworkflow: {steps: [{tool: it}]}"})
    server = start("--config", "r.yaml")
    task_id = server.submit()
    assert server.ended(task_id)["status"] == "failed"
    folder.write({"mended": ""})
    assert folder.reach("history", "resume", task_id).code == 0
    task = server.task(task_id)
    assert (task["recipe"], task["status"], task["result"]["errors"]) == ("r", "ok", [])


def test_a_scrape_counts_a_run_that_was_killed(folder, start, gate):
    server = start("--enable-metrics")
    folder.write({"r.yaml": gate.recipe})
    with folder.start("recipe", "run", "r.yaml") as process:
        wait_until(lambda: gate.calls("/wait"))
        process.kill()
    wait_until(lambda: server.metrics()["workflow_total", "error"] == 1)

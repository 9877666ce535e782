import asyncio
import os
import time
from collections import Counter
from contextlib import closing

import pytest
from psycopg.conninfo import conninfo_to_dict

from reach_ci.core.events import say_nothing
from reach_ci.workers.connector import PatientConnector
from tests.fakes.postgres import Postgres, Relay, ask, dump
from tests.store.support import DATABASE, HANG, Inbox
from tests.support import made_up, wait_until
from tests.workers.fleet import STEPS, Calls, Fleet


@pytest.fixture
def fleet(folder, serve, request):
    with closing(Fleet(folder, request.getfixturevalue("database_url"), serve(Calls(held="two")))) as fleet:
        yield fleet


def in_step_two(fleet, name="a", times=1):
    wait_until(lambda: fleet.calls.counts[name, "two"] == times, 60)


def test_without_postgresql_it_says_what_to_set(folder):
    outcome = folder.reach("worker")
    assert outcome.code == 2 and f"set {DATABASE}" in outcome.err


def test_a_task_is_done_by_its_hosts_worker_and_leaves_no_secret(fleet, request):
    host, secret = "a-host-with-a-very-long-name.eu-central-1.compute.internal", made_up()
    fleet.submit("pinned", queue=host, api_token=secret)
    fleet.submit("free")
    fleet.submit("wrong", recipe="missing.yaml", api_token=secret)
    assert secret not in str(ask(fleet.url, "SELECT * FROM procrastinate_jobs"))
    fleet.calls.go.set()
    workers = [fleet.start("--log-level", "DEBUG")]
    wait_until(lambda: fleet.statuses() == {"ok": 1, "failed": 1, "queued": 1})
    assert fleet.calls.of("pinned") == [0, 0, 0]
    workers.append(fleet.start("--log-level", "DEBUG", env={"AGENT_REACH_HOST": host}))
    fleet.wait_for_all()
    assert fleet.calls.of("pinned") == fleet.calls.of("free") == [1, 1, 1]
    server = request.getfixturevalue("postgres")
    everything = dump(fleet.url).decode() + server.log + "".join(map(fleet.log, workers))
    assert secret not in everything and server.password not in everything


def test_the_probe_tells_a_live_worker_from_a_stuck_or_stopped_one(fleet):
    worker = fleet.start()
    assert fleet.folder.reach("worker", "--check").code == 0
    worker.terminate()
    assert worker.wait(30) == 0
    assert fleet.folder.reach("worker", "--check").code == 1
    fleet.folder.write({"old": ""})
    os.utime(fleet.folder.path / "old", (0, time.time() - 60))
    assert "has not touched" in fleet.folder.reach("worker", "--check", "--alive-file", "old").err


def test_sigterm_lets_a_task_finish_and_takes_no_other(fleet):
    fleet.submit("a", "b")
    worker = fleet.start("--concurrency", 1)
    in_step_two(fleet)
    worker.terminate()
    wait_until(lambda: "Stopping" in fleet.log(worker))
    fleet.calls.go.set()
    assert worker.wait(30) == 0
    assert fleet.statuses() == {"ok": 1, "queued": 1}


def test_after_the_grace_period_it_is_handed_back_and_resumed(fleet):
    fleet.submit("a")
    worker = fleet.start("--grace", 0)
    in_step_two(fleet)
    worker.terminate()
    assert worker.wait(30) == 0
    assert ask(fleet.url, "SELECT status FROM procrastinate_jobs") == [("todo",)]
    fleet.calls.go.set()
    fleet.start()
    fleet.wait_for_all()
    assert (fleet.statuses(), fleet.calls.of("a")) == ({"ok": 1}, [1, 2, 1])


def test_a_delivery_that_is_cut_short_is_handed_back_too(fleet, serve):
    inbox = serve(Inbox())
    inbox.will(HANG, None)
    fleet.calls.go.set()
    fleet.submit("a", to=inbox.to()[1:])
    worker = fleet.start("--grace", 0)
    wait_until(inbox.hanging.is_set)
    worker.terminate()
    assert worker.wait(30) == 0
    fleet.start()
    fleet.wait_for_all()
    assert (fleet.statuses(), fleet.calls.of("a"), len(inbox.taken)) == ({"ok": 1}, [1, 1, 1], 1)


@pytest.mark.slow
def test_a_long_outage_makes_no_healthy_worker_look_dead(fleet, request):
    server = request.getfixturevalue("postgres")
    fleet.submit("a")
    workers = [fleet.start()]
    in_step_two(fleet)
    workers.append(fleet.start())
    server.stop(crash=True)
    time.sleep(14)  # Longer than a heartbeat may be missing.
    assert fleet.folder.reach("worker", "--check").code == 0
    server.start()
    wait_until(lambda: all("is back" in fleet.log(worker) for worker in workers))
    time.sleep(2)  # Each has looked for stalled jobs by then.
    fleet.submit("b")
    fleet.calls.go.set()
    fleet.wait_for_all()
    assert fleet.calls.of("a") == fleet.calls.of("b") == [1, 1, 1]
    assert "".join(map(fleet.log, workers)).count("Task a started") == 1


@pytest.mark.slow
def test_a_worker_that_is_cut_off_ends_its_step_before_another_starts_it(fleet):
    recipe = """
        agents: {sh: {type: shell, command: sh -c, timeout: 120}}
        workflow:
          steps:
            - {tool: sh, input: {args: ["echo first >> ran"]}}
            - {tool: sh, input: {args: ["flock -n alone sh -c '[ -e reached ] || { touch reached; sleep 100; }'"]}}
            - {tool: sh, input: {args: ["echo $0 >> ran", "{{ name }}"]}}
    """
    fleet.folder.write({"alone.yaml": recipe})
    fleet.submit("last", recipe="alone.yaml")
    with Relay(fleet.url) as network:
        cut_off = fleet.start(env={DATABASE: network.url})
        wait_until((fleet.folder.path / "reached").exists)
        fleet.start()
        network.is_up.clear()
        fleet.wait_for_all()
        network.is_up.set()
        wait_until(lambda: "handed back" in fleet.log(cut_off), 60)
    assert ask(fleet.url, "SELECT status, error FROM task") == [("ok", "")]
    assert ask(fleet.url, "SELECT status FROM run") == [("ok",)]
    assert (fleet.folder.path / "ran").read_text().split() == ["first", "last"]


def test_a_job_whose_fetch_was_never_answered_is_not_lost(fleet):
    fleet.calls.go.set()
    fleet.submit("a")
    with Relay(fleet.url) as network:
        network.cut_once(b"COMMIT", delivered=True, after=b"procrastinate_fetch_job")
        worker = fleet.start(env={DATABASE: network.url})
        fleet.wait_for_all()
        assert network.has_cut and "gone silent" not in fleet.log(worker)
    assert fleet.calls.of("a") == [1, 1, 1]


@pytest.mark.slow
@pytest.mark.usefixtures("postgres")
def test_a_thousand_tasks_outlive_a_killed_worker_and_a_crash_of_the_database(folder, serve):
    names, calls = [f"t{number}" for number in range(1000)], serve(Calls(seconds=0.01))
    with Postgres() as server, closing(Fleet(folder, server.new_database(), calls)) as fleet:
        fleet.submit(*names)
        victim, *_ = [fleet.start() for _ in range(3)]
        wait_until(lambda: len(calls.counts) > 600, 120)
        victim.kill()
        victim.wait()
        finished = ask(fleet.url, "SELECT run, name FROM step WHERE status != 'running'")
        wait_until(lambda: len(calls.counts) > 1200, 120)
        server.stop(crash=True)
        server.start()
        fleet.wait_for_all(300)
        assert fleet.statuses() == {"ok": 1000}
        assert ask(fleet.url, "SELECT value FROM metric WHERE name = 'workflow'") == [(1000,)]
        victims_tasks = {name for name in names if f"Task {name} started" in fleet.log(victim)}
        unended = {name for name in victims_tasks if f"Task {name} ended" not in fleet.log(victim)}
    assert set(calls.counts) == {(name, step) for name in names for step in STEPS}
    repeated = list(calls.counts - Counter(set(calls.counts)))
    assert unended and not set(repeated) & set(finished)
    # Only the step in flight, of the tasks in flight on the worker that was killed.
    assert len(repeated) == len({name for name, _ in repeated} & unended)


def test_a_worker_that_is_starting_sits_out_an_outage(database_url, postgres):
    async def start_in_an_outage():
        connector = PatientConnector(conninfo_to_dict(database_url), say_nothing)
        postgres.stop()
        try:
            await asyncio.wait_for(connector.open_async(), 10)
            answer = asyncio.create_task(connector.execute_query_one_async("SELECT 1 AS one"))
            await asyncio.sleep(3)  # Longer than the pool tries by itself.
        finally:
            await asyncio.to_thread(postgres.start)
        row = await asyncio.wait_for(answer, 30)
        await connector.close_async()
        return row

    assert asyncio.run(start_in_an_outage()) == {"one": 1}

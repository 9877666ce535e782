import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from reach_ci.config.environment import Environment
from reach_ci.config.project import Project
from reach_ci.core.deadline import Deadline
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.request import RunRequest
from reach_ci.runs.run import run
from reach_ci.store.errors import StoreError
from reach_ci.store.opening import open_store
from tests.fakes.postgres import Relay, ask
from tests.fakes.server import Response
from tests.store.support import BLOCK, DATABASE, PLAIN, gauge, gauge_command, runs, sql, store_file
from tests.support import made_up, wait_until


@pytest.fixture
def shared(folder, database_url):
    folder.env[DATABASE] = database_url
    return folder


def opened(url, folder):
    return closing(open_store(Environment({DATABASE: url}, Project(folder.path, None))))


@pytest.mark.parametrize(("words", "delivered"), [(b"COMMIT", True), (b"COMMIT", False), (b"UPDATE sums", True)])
def test_a_transaction_that_is_cut_off_is_applied_exactly_once(folder, database_url, words, delivered):
    with Relay(database_url) as relay, opened(relay.url, folder) as store:
        store.query("CREATE TABLE sums (total INTEGER)")
        relay.cut_once(words, delivered=delivered)
        with store.transaction():
            store.query("INSERT INTO sums VALUES (?)", 1)
            assert store.query("UPDATE sums SET total = total + ? RETURNING total", 1) == [(2,)]
        assert relay.has_cut
    assert ask(database_url, "SELECT total FROM sums") == [(2,)]


def test_a_transaction_whose_answers_changed_meanwhile_is_refused(folder, database_url):
    with Relay(database_url) as relay, opened(relay.url, folder) as store:
        store.query("CREATE TABLE sums (total INTEGER)")
        with pytest.raises(StoreError, match="changed during an outage"), store.transaction():
            assert store.query("SELECT total FROM sums") == []
            ask(database_url, "INSERT INTO sums VALUES (5)")
            relay.cut_once(b"INSERT INTO sums", delivered=False)
            store.query("INSERT INTO sums VALUES (1)")
        assert store.query("SELECT SUM(total), '?%' FROM sums WHERE total > ?", 0) == [(5, "?%")]


def test_a_run_rides_out_a_crash_of_the_database_and_keeps_its_locks(shared, postgres, inbox):
    with shared.start(*gauge_command(shared, *inbox.to(), level=90, first=BLOCK)) as first:
        wait_until((shared.path / "reached").exists)
        postgres.stop(crash=True)
        second = shared.start(*gauge_command(shared, *inbox.to(), "--log-level", "INFO", level=90))
        postgres.start()
        assert any(b"Waiting for another run" in line for line in second.stderr)
        assert [each["status"] for each in runs(shared)] == ["running"]
        shared.write({"go": ""})
        assert (first.communicate()[1], first.returncode) == (b"", 0)
    second.communicate()
    assert ([each["status"] for each in runs(shared)], inbox.titles) == (["ok", "ok"], ["main is at 90"])


def test_a_run_that_lost_its_lock_stops_and_commits_nothing(shared, inbox):
    with shared.start(*gauge_command(shared, *inbox.to(), level=90, last=BLOCK)) as process:
        wait_until((shared.path / "reached").exists)
        sql(shared, "UPDATE lease SET token = 'another' WHERE name LIKE 'job-%'")
        assert b"lost its run" in process.communicate()[1]
    assert (process.returncode, inbox.requests, sql(shared, "SELECT * FROM checkpoint")) == (1, [], [])


def test_two_hundred_runs_at_once_share_a_few_connections(folder, database_url, serve, monkeypatch):
    everyone, connections = threading.Barrier(200), []

    def answer(_):
        if everyone.wait(60) == 0:
            connections.extend(ask(database_url, "SELECT 1 FROM pg_stat_activity WHERE application_name = 'reach-ci'"))
        return Response(b"fine")

    tool = f"{{type: http, url: '{serve(answer).url}', timeout: 90}}"
    folder.write({"wait.yaml": f"agents: {{get: {tool}}}\nworkflow: {{steps: [{{tool: get}}]}}"})
    monkeypatch.chdir(folder.path)
    monkeypatch.setattr(os, "environ", folder.env | {DATABASE: database_url})
    with opened(database_url, folder) as store, ThreadPoolExecutor(200) as pool:
        arguments = (Deadline(), lambda _: None, store)
        results = list(pool.map(lambda _: run(RunRequest(recipe="wait.yaml"), Redactor(), *arguments), range(200)))
    assert {result.status for result in results} == {"ok"}
    assert ask(database_url, "SELECT status, COUNT(*) FROM run GROUP BY status") == [("ok", 200)]
    assert 0 < len(connections) < 10


@pytest.mark.parametrize("recipe", ["disk-check", "gauge.yaml"])
def test_each_host_has_its_own_state(shared, inbox, recipe):
    gauge_command(shared)
    alarming = ["--var=warn=0", *(["--var=checks=space", "--var=scan_seconds=0"] if recipe == "disk-check" else [])]
    for host in ("web1", "web2", "web1"):
        assert shared.reach("recipe", "run", recipe, *alarming, *inbox.to(), env={"AGENT_REACH_HOST": host}).code == 0
    assert len(inbox.taken) == 2


def test_runs_without_state_are_told_apart_by_host_too(shared):
    for host in ("web1", "web2", "web1"):
        shared.run(PLAIN, env={"AGENT_REACH_HOST": host})
    assert sql(shared, "SELECT host, COUNT(*) FROM run GROUP BY host, job ORDER BY 1") == [("web1", 2), ("web2", 1)]
    assert sql(shared, "SELECT COUNT(DISTINCT job) FROM run") == [(2,)]


def test_the_password_is_a_secret(shared, postgres):
    outcome = shared.run(PLAIN.replace("hello", postgres.password))
    assert outcome.code == 0 and postgres.password not in outcome.everything
    assert postgres.password not in shared.reach("doctor").everything
    assert not store_file(shared).exists()


def test_a_tracked_env_file_cannot_choose_the_database(repo, database_url):
    repo.write({".env": f"{DATABASE}={database_url}\n"})
    repo.run(PLAIN)
    repo.commit({})
    assert f"Ignored {DATABASE}" in repo.run(PLAIN).err
    assert ask(database_url, "SELECT COUNT(*) FROM run") == [(1,)]
    assert store_file(repo).exists()


def test_each_wrong_address_gets_one_clear_message_without_the_password(folder, postgres, database_url, inbox):
    wrong = made_up(12)
    cases = [
        (database_url.replace(postgres.password, wrong), 1, "password authentication failed"),
        (database_url + "x", 1, "does not exist"),
        (database_url.replace(postgres.password, f"a@{wrong}"), 2, "as %40"),
        (database_url.replace(postgres.password, f"%zz{wrong}"), 2, "as %40"),
        (database_url.replace("postgresql", "mysql"), 2, "postgresql://USER"),
    ]
    for url, code, words in cases:
        outcome = gauge(folder, *inbox.to(), level=90, env={DATABASE: url})
        assert (outcome.code, outcome.err.count(words)) == (code, 1), outcome.err
        assert wrong not in outcome.everything and postgres.password not in outcome.everything
    assert len(inbox.taken) == 2


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        ("UPDATE store_version SET number = 99", "written by a later reach-ci"),
        ("ALTER DATABASE NAME SET default_transaction_read_only = on", "a server that takes writes"),
    ],
    ids=["later", "read-only"],
)
def test_a_database_that_cannot_be_used_is_named_once_and_stops_no_alert(shared, inbox, spoil, words):
    shared.run(PLAIN)
    sql(shared, spoil.replace("NAME", shared.env[DATABASE].rpartition("/")[2]))
    for outcome in (gauge(shared, *inbox.to(), level=90), shared.reach("doctor")):
        assert (outcome.code, outcome.everything.count(words)) == (1, 1), outcome.everything
    assert inbox.titles == ["main is at 90"]


def test_psycopg_is_needed_only_with_the_setting(folder, database_url):
    folder.write({"recipe.yaml": PLAIN})
    without = "import sys; sys.modules['psycopg'] = None; from reach_ci.cli import main; main()"

    def reach(env):
        command = [sys.executable, "-c", without, "run", "--config", "recipe.yaml"]
        return subprocess.run(command, cwd=folder.path, env=folder.env | env, capture_output=True, text=True)

    assert reach({}).returncode == 0
    refused = reach({DATABASE: database_url})
    assert refused.returncode == 2 and "psycopg is missing; install reach-ci with its extra" in refused.stderr

"""A queued run's secrets are not in the store in clear, and reach its steps all the same."""

import os
import stat
from contextlib import closing

import pytest

from reach_ci.config.environment import Environment
from reach_ci.core.deadline import Deadline
from reach_ci.core.stored_json import to_json
from reach_ci.runs.request import RunRequest
from reach_ci.store import queued_runs
from reach_ci.store.opening import open_store
from reach_ci.store.sealing import KEY_FILE, KEY_VARIABLE
from reach_ci.workers.perform import perform
from reach_ci.workers.queue import submit
from tests.fakes.postgres import dump
from tests.server.support import stored_bytes
from tests.support import made_up

RECIPE = """
    vars: {code: {default: "", secret: true}, api_token: "", word: "", passed_on: ""}
    agents: {keep: {type: shell, command: tee seen}}
    workflow:
      steps:
        - {tool: keep, input: {stdin: "{{ code }}{{ api_token }}{{ word }}", env: {DB_PASSWORD: "{{ passed_on }}"}}}
"""


@pytest.fixture
def work(folder, monkeypatch):
    folder.write({"keep.yaml": RECIPE})
    monkeypatch.chdir(folder.path)
    monkeypatch.setattr(os, "environ", folder.env | {"AGENT_REACH_HOME": str(folder.home / ".agent-reach")})
    return folder


@pytest.fixture
def store(work):
    with closing(open_store(Environment.of())) as store:
        yield store


def queue(store, **values):
    return submit(store, RunRequest(recipe="keep.yaml", vars=values))


def seen(work, store, run_id):
    assert perform(store, run_id, Deadline()) == "ok", queued_runs.find(store, run_id).error
    return (work.path / "seen").read_text()


def test_each_kind_of_secret_is_sealed_with_no_set_up(work, store):
    secret, from_the_environment = made_up(), made_up()
    os.environ["SERVICE_TOKEN"] = from_the_environment
    first = queue(store, code=secret)
    for values in ({"api_token": secret}, {"passed_on": secret}, {"word": {"password": secret}}):
        queue(store, **values)
    queue(store, word=from_the_environment)
    for asked in ({"to": (f"webhook=http://127.0.0.1/{secret}",)}, {"ping": f"http://127.0.0.1/{secret}"}):
        submit(store, RunRequest(recipe="keep.yaml", **asked))
    submit(store, RunRequest(recipe="only-on-the-worker.yaml", vars={"word": secret}))
    key = store.file.with_name(KEY_FILE)
    assert [
        each for each in (secret, from_the_environment, key.read_text()) if each.encode() in stored_bytes(work)
    ] == []
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert seen(work, store, first) == secret


def test_a_run_that_was_queued_in_clear_still_runs(work, store):
    secret = made_up()
    request = RunRequest(recipe="keep.yaml", vars={"code": secret}, run_id="old", resume=True)
    queued_runs.add(store, "old", "keep.yaml", "", to_json(request), None)
    assert seen(work, store, "old") == secret


def test_without_its_key_only_a_run_with_secrets_fails_and_says_why(work, store):
    sealed, plain = queue(store, code=made_up()), queue(store, word="plain")
    store.file.with_name(KEY_FILE).unlink()
    assert perform(store, sealed, Deadline()) == "failed"
    assert KEY_FILE in queued_runs.find(store, sealed).error
    assert seen(work, store, plain) == "plain"


def test_a_new_key_strands_no_run(work, store):
    old, new = made_up(), made_up()
    ids = [queue(store, code="first")]
    os.environ[KEY_VARIABLE] = old
    ids.append(queue(store, code="second"))
    os.environ[KEY_VARIABLE] = f"{new}, {old}"
    ids.append(queue(store, code="third"))
    assert [seen(work, store, each) for each in ids[:2]] == ["first", "second"]
    os.environ[KEY_VARIABLE] = new
    assert seen(work, store, ids[2]) == "third"


def test_machines_that_share_only_the_database_need_no_set_up(work, database_url, postgres):
    secret = made_up()
    os.environ["AGENT_REACH_DATABASE_URL"] = database_url
    with closing(open_store(Environment.of())) as store:
        by_default = queue(store, code=secret)
        os.environ[KEY_VARIABLE] = made_up()
        by_a_key = queue(store, code=secret)
    assert secret.encode() not in dump(database_url)
    del os.environ[KEY_VARIABLE]
    work.write({"pgpass": f"*:*:*:*:{postgres.password}\n"})
    (work.path / "pgpass").chmod(0o600)
    os.environ["AGENT_REACH_DATABASE_URL"] = database_url.replace(f":{postgres.password}", "") + "?passfile=pgpass"
    os.environ["AGENT_REACH_HOME"] = str(work.home / "elsewhere")
    with closing(open_store(Environment.of())) as store:
        assert seen(work, store, by_default) == secret
        assert perform(store, by_a_key, Deadline()) == "failed"
        assert f"the same {KEY_VARIABLE}" in queued_runs.find(store, by_a_key).error

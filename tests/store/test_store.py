import os
import shlex
import time

import pytest

from tests.fakes.server import Response
from tests.store.support import (
    BLOCK,
    DOWN,
    PLAIN,
    gauge,
    gauge_command,
    kill,
    runs,
    sql,
    store_file,
    stored_bytes,
    with_own_mounts,
)
from tests.support import github_token, made_up, wait_until

on_both = pytest.mark.usefixtures("either_store")


def test_only_the_owner_can_read_it_even_after_a_cache_restored_it(folder):
    folder.run(PLAIN, umask=0)
    home = store_file(folder).parent
    assert {path.stat().st_mode & 0o077 for path in (home, *home.rglob("*"))} == {0}
    store_file(folder).chmod(0o644)
    with folder.start(*gauge_command(folder, first=BLOCK), umask=0):
        wait_until((folder.path / "reached").exists)
        modes = {path.name: path.stat().st_mode & 0o077 for path in home.rglob("*")}
        folder.write({"go": ""})
    assert "store.db-wal" in modes
    assert set(modes.values()) == {0}


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda folder: sql(folder, "PRAGMA user_version = 99"), "written by a later reach-ci; upgrade"),
        (lambda folder: store_file(folder).write_bytes(b"not SQLite " * 500), "move it away to start afresh"),
        (lambda folder: os.truncate(store_file(folder), 6000), "move it away to start afresh"),
    ],
    ids=["later", "foreign", "cut"],
)
def test_a_store_that_cannot_be_read_is_named_once_left_alone_and_stops_no_alert(folder, inbox, spoil, words):
    folder.run(PLAIN)
    spoil(folder)
    before = store_file(folder).read_bytes()
    for outcome in (gauge(folder, *inbox.to(), level=90), folder.reach("history", "list"), folder.reach("doctor")):
        assert (outcome.code, outcome.everything.count(words)) == (1, 1), outcome.everything
    assert inbox.titles == ["main is at 90"]
    assert store_file(folder).read_bytes() == before


@on_both
def test_twenty_processes_on_a_fresh_home_lose_nothing_and_send_one_alert(folder, inbox):
    folder.write({"plain.yaml": PLAIN})
    commands = [
        gauge_command(folder, *inbox.to(), level=90),
        ["run", "--config", "plain.yaml", "--log-level", "WARNING"],
    ]
    processes = [folder.start(*command) for command in commands * 10]
    assert [(process.communicate(timeout=80)[1], process.returncode) for process in processes] == [(b"", 0)] * 20
    assert [run["status"] for run in runs(folder, "--limit", 50)] == ["ok"] * 20
    assert sql(folder, "SELECT COUNT(*) FROM step") == [(40,)]
    assert inbox.titles == ["main is at 90"]


@on_both
def test_a_killed_run_shows_as_crashed_with_the_steps_that_ended(folder):
    process = folder.start(*gauge_command(folder, last=BLOCK))
    wait_until((folder.path / "reached").exists)
    assert runs(folder)[0]["status"] == "running"
    kill(process, folder)
    shown = folder.reach("history", "show", sql(folder, "SELECT id FROM run")[0][0], "--format", "json")
    folder.write({"go": ""})
    assert (shown.json["status"], list(shown.steps)) == ("crashed", ["first", "changes"])
    assert not list(store_file(folder).parent.glob("locks/run-*"))


@on_both
def test_old_runs_are_pruned_but_not_state_or_an_unsent_message(folder, inbox):
    inbox.will(DOWN)
    gauge(folder, *inbox.to(), level=90)
    folder.run(PLAIN)
    sql(folder, "UPDATE run SET started = ?", time.time() - 92 * 86_400)
    yesterday = folder.run(PLAIN).json["run_id"]
    assert sql(folder, "SELECT COUNT(*) FROM run") == [(3,)]  # A date that no earlier run bears out erases nothing.
    sql(folder, "UPDATE run SET started = started - 86500 WHERE id = ?", yesterday)
    latest = folder.run(PLAIN).json["run_id"]
    assert sql(folder, "SELECT id FROM run WHERE recipe = 'recipe' ORDER BY started") == [(yesterday,), (latest,)]
    assert sql(folder, "SELECT COUNT(*) FROM step") == [(5,)]
    inbox.will(None)
    assert gauge(folder, *inbox.to(), level=90).code == 0
    assert inbox.titles == ["main is at 90"]
    assert sql(folder, "SELECT COUNT(*) FROM message") == [(0,)]


def test_an_unusable_home_does_not_stop_a_review(repo):
    repo.write({"file": "", "README.md": "# Store\n"})
    outcome = repo.review(env={"AGENT_REACH_HOME": str(repo.path / "file" / "home")})
    assert (outcome.code, outcome.err.count("not in the history")) == (0, 1)


def test_a_read_only_home_does_not_stop_a_review(repo):
    repo.write({"README.md": "# Store\n"})
    script = 'reach ci review; mount --bind "$HOME" "$HOME"; mount -o remount,bind,ro "$HOME"; reach ci review 2>&1'
    assert with_own_mounts(repo, script).count("not in the history") == 1


def test_a_full_disk_still_sends_its_alert_wherever_the_room_runs_out(folder, inbox):
    """The sizes make the store fail when it is opened, during the steps, at the commit and while sending."""
    sizes = range(0, 330, 22)
    command = shlex.join(gauge_command(folder, *inbox.to("discord")))
    script = f"""
        mount -t tmpfs -o size=1m none "$HOME"
        reach {command}; cp -a "$HOME/.agent-reach" saved
        for free in {" ".join(map(str, sizes))}; do
            rm -rf "$HOME/.agent-reach" "$HOME/fill"; cp -a saved "$HOME/.agent-reach"
            cat /dev/zero > "$HOME/fill" || truncate -s -"$free"K "$HOME/fill"
            reach {command} --var level=$((1000 + free)) > /dev/null && echo 0 || echo $?
        done"""
    codes = with_own_mounts(folder, script).split()
    assert (codes[0], codes[-1]) == ("1", "0")
    assert [free for free in sizes if f"main is at {1000 + free}" not in str(inbox.taken)] == []


def test_a_full_disk_does_not_hold_back_an_alert_that_was_waiting(folder, inbox):
    inbox.will(*[DOWN] * 4, None)
    command = shlex.join(gauge_command(folder, *inbox.to(), level=90))
    script = f"""
        mount -t tmpfs -o size=1m none "$HOME"; reach {command} || true
        cat /dev/zero > "$HOME/fill" || truncate -s -36K "$HOME/fill"
        reach {command} 2>&1 || reach doctor || true"""
    printed = with_own_mounts(folder, script)
    assert "kept in memory" in printed
    assert "[FAIL] store" in printed
    assert [title.partition(": ")[2] or title for title in inbox.titles] == [
        "main is at 90",
        "the store cannot be written",
    ]


def test_without_a_store_a_failed_message_is_not_said_to_be_kept(folder, inbox):
    inbox.will(DOWN)
    outcome = gauge(
        folder,
        *inbox.to(),
        "--format",
        "json",
        level=90,
        env=dict.fromkeys(("AGENT_REACH_HOME", "AGENT_REACH_SPARE_DIR"), "gauge.yaml/no"),
    )
    assert [each["status"] for each in outcome.json["deliveries"]] == ["failed"]
    assert "It is kept" not in outcome.err


@pytest.mark.parametrize("is_refused", [False, True])
def test_no_secret_stays_in_the_files_once_a_message_has_ended(folder, inbox, is_refused):
    token, signing = github_token(), made_up()
    settings = f'[destinations.ops]\ntype = "webhook"\nurl = "{inbox.url}/{inbox.token}"\nsecret = "{signing}"\n'
    store_file(folder).parent.mkdir()
    store_file(folder).with_name("config.toml").write_text(settings)
    values = {"level": 90, "tank": token, "first": f"echo {token}"}
    inbox.will(DOWN)
    gauge(folder, "--to", "ops", **values)
    assert inbox.token.encode() in store_file(folder).read_bytes()
    # Another run holds the store open, so the log is not simply deleted.
    with folder.start(*gauge_command(folder, first=BLOCK)):
        wait_until((folder.path / "reached").exists)
        inbox.will(Response(f"no hook {inbox.token}".encode(), 404) if is_refused else None)
        assert gauge(folder, "--to", "ops", **values).code == is_refused
        if is_refused:
            assert folder.reach("alerts", "forget", "gauge").code == 0
        stored = stored_bytes(folder).replace(settings.encode(), b"")
        folder.write({"go": ""})
    assert [secret for secret in (token, signing, inbox.token) if secret.encode() in stored] == []


@on_both
def test_history_lists_and_shows_runs(folder, inbox):
    assert folder.reach("history", "list").out == "No runs yet.\n"
    assert not store_file(folder).parent.exists()
    gauge(folder, *inbox.to(), level=90)
    folder.run(PLAIN + "report: {title: '{{ 1 / 0 }}'}")
    failed, sent = folder.reach("history", "list").out.splitlines()
    assert sent.endswith("ok         gauge  [webhook: sent]  main is at 90")
    assert [run["recipe"] for run in runs(folder, "--recipe", "gauge")] == ["gauge"]
    shown = folder.reach("history", "show", sent[:10].upper()).out
    assert all(words in shown for words in ("step changes: ok", "to webhook: sent", "[major] main is at 90"))
    assert "the report failed" in folder.reach("history", "show", failed[:16]).out
    for prefix, words in (("zz", "there is no run"), ("", "several runs")):
        outcome = folder.reach("history", "show", prefix)
        assert outcome.code == 2 and words in outcome.err
    assert "schema version 3" in folder.reach("doctor").out


@on_both
def test_a_huge_result_is_cut_in_the_history_only(folder):
    recipe = "agents: {say: {type: shell, command: seq 900000}}\nworkflow: {steps: [{name: many, tool: say}]}\n"
    result = folder.run(recipe).json
    assert result["outputs"]["many"].endswith("900000")
    assert "too large" in folder.reach("history", "show", result["run_id"]).out


@on_both
def test_text_that_is_not_unicode_can_be_stored(folder):
    name = os.fsdecode(b"caf\xe9")
    first, second = gauge(folder, level=90, tank=name), gauge(folder, level=90, tank=name)
    assert (first.code, second.code, second.everything) == (0, 0, "")
    assert "is at 90" in folder.reach("history", "show", runs(folder)[1]["run_id"]).out

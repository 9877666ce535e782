"""The reader against the real logrotate and journalctl."""

import os
import shutil
import subprocess
import threading
import time
from pathlib import Path

import pytest

from tests.logs.test_reading import Log, Watcher

LOGROTATE = shutil.which("logrotate") or shutil.which("/usr/sbin/logrotate")
JOURNAL_REMOTE = shutil.which("systemd-journal-remote", path="/usr/lib/systemd:/lib/systemd")

MODES = {
    "create": "create",
    "compress": "create\ncompress",
    "delaycompress": "create\ncompress\ndelaycompress",
    "dateext": "create\ndateext\ndateformat -%Y%m%d-%s",
    "copytruncate": "copytruncate",
    "copytruncate-compress": "copytruncate\ncompress",
}


@pytest.mark.skipif(not LOGROTATE, reason="needs logrotate; .ci/run shows how")
@pytest.mark.parametrize("mode", MODES)
def test_logrotate_against_a_live_writer_and_a_busy_reader(tmp_path, mode):
    (tmp_path / "logs").mkdir(mode=0o700)
    log, stop = Log(tmp_path / "logs"), threading.Event()
    config = tmp_path / "config"
    config.write_text(f"{log.path} {{\nrotate 1000\n{MODES[mode]}\n}}\n")
    config.chmod(0o644)
    watcher = Watcher(log.path)
    watcher.run()

    def write():
        while not stop.wait(0.0005):
            log.reopen() if log.path.exists() else None
            log.write(3)

    def read():
        while not stop.wait(0.002):
            watcher.run()

    threads = [threading.Thread(target=work) for work in (write, read)]
    for thread in threads:
        thread.start()
    try:
        for _ in range(2 if mode == "dateext" else 8):
            time.sleep(1.1 if mode == "dateext" else 0.05)
            subprocess.run([LOGROTATE, "--force", "--state", tmp_path / "state", config], check=True)
    finally:
        stop.set()
        for thread in threads:
            thread.join()
        log.close()
    watcher.run()
    # logrotate itself drops what is written between its copy and its truncate or unlink, so the files are the truth.
    on_disk = Watcher(tmp_path / "logs" / "*").run()
    assert len(on_disk) > len(log.written) / 2
    assert len(watcher.lines) == len(set(watcher.lines))
    assert set(on_disk) <= set(watcher.lines) <= set(log.written)


@pytest.mark.skipif(not LOGROTATE, reason="needs logrotate; .ci/run shows how")
@pytest.mark.parametrize("mode", ["create", "compress", "copytruncate-compress"])
def test_logrotate_with_an_olddir(tmp_path, mode):
    for name in ("logs", "old"):
        (tmp_path / name).mkdir(mode=0o700)
    log, config = Log(tmp_path / "logs"), tmp_path / "config"
    config.write_text(f"{log.path} {{\nrotate 9\nolddir {tmp_path}/old\n{MODES[mode]}\n}}\n")
    config.chmod(0o644)
    watcher = Watcher(log.path)
    for _ in range(3):
        log.write(2)
        watcher.run()
        for _ in range(2):
            log.write(2)
            subprocess.run([LOGROTATE, "--force", "--state", tmp_path / "state", config], check=True)
            log.reopen()
    log.close()
    watcher.run()
    assert (sorted(watcher.lines), watcher.losses) == (log.written, [])


def add_to_journal(file, first, messages, field="_SYSTEMD_UNIT"):
    entries = [
        f"__REALTIME_TIMESTAMP={1_700_000_000_000_000 + number}\n__MONOTONIC_TIMESTAMP={number + 1}\n"
        f"_BOOT_ID={'ab' * 16}\n"
        f"_UID={os.getuid()}\n{field}={unit}.service\nSYSLOG_IDENTIFIER={unit}\nPRIORITY={priority}\nMESSAGE={text}\n\n"
        for number, (unit, priority, text) in enumerate(messages, first)
    ]
    command = [JOURNAL_REMOTE, "--split-mode=none", f"--output={file}", "-"]
    subprocess.run(command, input="".join(entries).encode(), check=True, capture_output=True)


@pytest.mark.skipif(not JOURNAL_REMOTE, reason="needs systemd-journal-remote; .ci/run shows how")
def test_the_journal_goes_on_from_its_cursor(tmp_path):
    file = tmp_path / "test.journal"
    add_to_journal(file, 0, [("web", 6, "started"), ("db", 3, "disk \x1b failed")])
    watcher, only_web = Watcher(journal=str(file)), Watcher(journal=f"{file}, web")
    assert watcher.run() == [
        "2023-11-14T22:13:20Z INFO web: started",
        "2023-11-14T22:13:20Z ERROR db: disk \x1b failed",
    ]
    assert (watcher.run(), len(only_web.run())) == ([], 1)
    add_to_journal(file, 2, [("web", 4, "slow")])
    assert watcher.run(crash=True) == watcher.run() == only_web.run() == ["2023-11-14T22:13:20Z WARNING web: slow"]
    assert (watcher.losses, only_web.losses, watcher.reader.problems) == ([], [], [])

    file.unlink()
    add_to_journal(file, 9, [("web", 6, "after a vacuum")])
    assert (len(watcher.run()), len(watcher.losses)) == (1, 1)
    missing = Watcher(journal=str(Path(tmp_path, "absent.journal")))
    missing.run()
    assert "cannot read the journal" in missing.reader.problems[0]


@pytest.mark.skipif(not JOURNAL_REMOTE, reason="needs systemd-journal-remote; .ci/run shows how")
@pytest.mark.parametrize(("vacuumed", "losses"), [("1", 0), ("12", 1)])
def test_a_quiet_unit_has_lost_lines_only_if_the_vacuum_passed_the_last_run(tmp_path, vacuumed, losses):
    add_to_journal(tmp_path / "1.journal", 0, [("web", 6, "started")])
    add_to_journal(tmp_path / "2.journal", 1, [("db", 6, "busy")])
    watcher = Watcher(journal=f"{tmp_path}, web")
    watcher.run()
    add_to_journal(tmp_path / "3.journal", 2, [("db", 6, "busy")])
    for number in vacuumed:
        (tmp_path / f"{number}.journal").unlink()
    assert watcher.run() == []
    add_to_journal(tmp_path / "3.journal", 3, [("web", 6, "woke")])
    assert (len(watcher.run()), watcher.run(), len(watcher.losses)) == (1, [], losses)


@pytest.mark.skipif(not JOURNAL_REMOTE, reason="needs systemd-journal-remote; .ci/run shows how")
def test_the_recipe_reads_a_journal_and_a_rotated_file(folder):
    log, journal = Log(folder.path), folder.path / "test.journal"

    def run():
        outcome = folder.reach(
            "recipe", "run", "log-inspect", "--format=json", "--var=paths=app.log", f"--var=journal={journal}"
        )
        assert outcome.code == 0, outcome.err
        return outcome.json["report"]["data"]["lines"], [each["rule"] for each in outcome.findings]

    log.write(5)
    add_to_journal(journal, 0, [("web", 6, "started")])
    assert run() == (6, [])
    log.write(2)
    log.rename()
    log.reopen()
    log.compress()
    log.write()
    log.close()
    add_to_journal(journal, 1, [("db", 3, "checksum mismatch in table orders")])
    assert run() == (4, ["new-error"])
    assert run() == (0, [])


@pytest.mark.skipif(not JOURNAL_REMOTE, reason="needs systemd-journal-remote; .ci/run shows how")
def test_user_units_are_read_and_a_unit_that_was_never_seen_is_named(folder):
    file = folder.path / "test.journal"
    add_to_journal(file, 0, [("web", 6, "started")])
    add_to_journal(file, 1, [("sync", 3, "quota passed")], "_SYSTEMD_USER_UNIT")
    assert [len(Watcher(journal=f"{file}, {units}").run()) for units in ("sync", "sy*", "sync, web")] == [1, 1, 2]
    outcome = folder.reach("recipe", "run", "log-inspect", f"--var=journal={file},web,sync,wbe,php*")
    assert [line.split('"')[1] for line in outcome.err.splitlines() if "nothing of the unit" in line] == ["wbe", "php*"]
    (unmatched := Watcher(journal=f"{file}, php*")).run()
    assert unmatched.reader.problems[0].startswith("no unit in the journal matches the pattern")

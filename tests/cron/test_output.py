"""What commands print is kept masked and bounded, and its size stops no job."""

import json
import random

import pytest

from reach_ci.core.transcript import HEAD_SIZE, TAIL_SIZE, Transcript, WholeLines
from reach_ci.store.command_logs import RUNS_KEPT
from tests.cron.support import latest_run, logs, watched
from tests.store.support import sql
from tests.support import github_token, made_up


def steps(*listed):
    agents = {"sh": {"type": "shell", "command": ["sh", "-c"]}}
    planned = [{"name": name, "tool": "sh", "input": {"args": [script]}} | more for name, script, more in listed]
    return json.dumps({"agents": agents, "workflow": {"steps": planned}})


@pytest.mark.parametrize("seed", range(20))
def test_only_whole_lines_are_kept_however_the_streams_are_cut(seed):
    chance, transcript = random.Random(seed), Transcript()
    lines = [b"<%d%s>\n" % (number, b"x" * chance.randrange(900)) for number in range(chance.randrange(1, 900))]
    streams = [[WholeLines(transcript), b"".join(lines)] for _ in range(2)]
    while unread := [each for each in streams if each[1]]:
        stream, size = chance.choice(unread), chance.randrange(1, 9000)
        stream[0].write(stream[1][:size])
        stream[1] = stream[1][size:]
    kept = transcript.kept.splitlines(keepends=True)
    gaps = [line for line in kept if line not in set(lines)]
    assert (kept[0], kept[-1]) == (lines[0], lines[-1]) and len(transcript.kept) < HEAD_SIZE + TAIL_SIZE + 50
    left_out = transcript.size - len(transcript.kept) + sum(map(len, gaps))
    assert gaps == [f"[{left_out:,} bytes are left out]\n".encode()] * bool(left_out)


def test_the_end_of_a_key_whose_start_was_cut_is_dropped():
    transcript, row = Transcript(), made_up(64).encode() + b"\n"
    transcript.add(b"a b\n" * HEAD_SIZE + row * 20 + b"-----END KEY-----\n" + b"c d\n" * (TAIL_SIZE // 4 - 100))
    assert row not in transcript.kept


@pytest.mark.usefixtures("either_store")
def test_both_streams_are_kept_without_secrets(folder):
    token, password = github_token(), made_up(14)
    watched(folder, 'echo "out $T"; echo "err $DB_PASSWORD" >&2', env={"T": token, "DB_PASSWORD": password})
    assert sorted(line[:4] for line in logs(folder).splitlines()) == ["err ", "out "]
    assert token not in logs(folder) and password not in logs(folder)


def test_the_history_goes_by_the_jobs_name_and_keeps_the_latest_logs(folder):
    watched(folder, "echo why; false")
    watched(folder, "echo fine")
    watched(folder, "true", name="other")
    columns = "recipe, job, status, started"
    for number in range(RUNS_KEPT):
        sql(folder, f"INSERT INTO run (id, {columns}) SELECT ?, {columns} + 0.001 FROM run WHERE rowid = 2", number)
    watched(folder, "echo newest")
    runs = folder.reach("history", "list", "--name", "backup", "--limit", "999", "--format", "json").json
    assert {run["name"] for run in runs} == {"backup"}
    kept = [folder.reach("history", "logs", runs[index]["run_id"]).out for index in (0, -2, -1)]
    assert kept == ["newest\n", "", "why\n"]


def test_output_that_no_step_reads_may_be_of_any_size_and_a_failure_shows_both_streams(folder):
    failing = "echo table is corrupt; echo warning: old option >&2; exit 1"
    outcome = folder.run(steps(("many", "seq 3000000", {}), ("check", failing, {})))
    assert outcome.steps["many"]["status"] == "ok"
    assert outcome.steps["check"]["detail"].endswith("table is corrupt\nwarning: old option")
    kept = logs(folder, "--step", "many")
    assert kept.startswith("1\n2\n") and kept.endswith("\n3000000\n") and "corrupt" not in kept
    assert "--- check ---\n" in logs(folder)
    assert 'did you mean "many"' in folder.reach("history", "logs", latest_run(folder), "--step", "mny").err


def test_output_that_is_used_as_a_secret_is_not_kept(folder):
    folder.write({"vault": (word := made_up(9))})
    use = {"input": {"args": ["true"], "env": {"PASSWORD": "{{ found }}"}}}
    folder.run(steps(("read", "cat vault", {"output_key": "found"}), ("stop", "false", {}), ("use", "", use)))
    assert "not kept" in logs(folder) and word not in logs(folder)


def test_a_jobs_name_gives_the_output_of_its_latest_run(folder):
    for name, word in (("dump", "older"), ("dump", "newer"), ("renew", "other")):
        folder.reach("exec", "--name", name, "--", "echo", word)
    assert folder.reach("history", "logs", "dump").out == "newer\n"

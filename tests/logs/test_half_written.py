"""A stack trace that a run meets half written is one event all the same."""

import os
import time
from collections import Counter

import pytest

from reach_ci.logs.parsing.unfinished import bytes_to_hold
from reach_ci.logs.reading.lines import BLOCK
from tests.logs.test_grouping import RUNTIMES, TRACES, events
from tests.logs.test_reading import Watcher

SIMPLE = ["KeyError", "IllegalStateException", "index out of range"]


def logged(exception, runtime="none"):
    lines = ["INFO ready", "ERROR order 7 was dropped", *TRACES[exception].split("\n"), "INFO ready"]
    return "".join(f"{RUNTIMES[runtime](line)}\n" for line in lines).encode()


def write(path, data, age=5):
    path.write_bytes(data)
    os.utime(path, (time.time() - age,) * 2)


@pytest.mark.parametrize("exception", SIMPLE)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_cut_anywhere_after_the_first_line_of_a_trace_makes_no_difference(exception, runtime):
    text = logged(exception, runtime)
    whole = events(*text.decode().splitlines())
    for cut in range(len(b"".join(text.splitlines(keepends=True)[:3])), len(text), 3):
        held = bytes_to_hold(text[:cut], lambda: True)
        end = cut - held if held else text.rfind(b"\n", 0, cut) + 1
        halves = [events(*half.decode().splitlines()) for half in (text[:end], text[end:])]
        assert sum(halves, Counter()) == whole, text[:cut]


@pytest.mark.parametrize(("exception", "until"), [("KeyError", b"    open(path)\n"), (SIMPLE[1], b"\tat com.shop.Ma")])
def test_the_next_run_reads_all_of_it(tmp_path, exception, until):
    path, text = tmp_path / "app.log", logged(exception)
    watcher = Watcher(path)
    write(path, text[: text.index(until) + len(until)])
    assert (watcher.run(), watcher.run()) == (["INFO ready"], [])
    write(path, text)
    assert watcher.run() == text.decode().splitlines()[1:]


@pytest.mark.parametrize("exception", TRACES)
def test_a_finished_trace_at_the_end_does_not_wait(tmp_path, exception):
    (path := tmp_path / "app.log").write_text(f"{TRACES[exception]}\n")
    assert Watcher(path).run() == TRACES[exception].split("\n")


def test_a_trace_does_not_wait_for_the_next_event_to_be_finished(tmp_path):
    write(path := tmp_path / "app.log", f"{TRACES[SIMPLE[1]]}\n2026-03-01 10:00:00 INFO rea".encode())
    assert Watcher(path).run() == TRACES[SIMPLE[1]].split("\n")


def test_the_report_says_that_a_last_line_waits(folder):
    folder.write({"app.log": "INFO ready\nERROR no line end"})
    assert "The end of 1 log is half written" in folder.reach("recipe", "run", "log-inspect", "--var=paths=app.log").out


def test_one_that_is_never_finished_is_read_after_an_hour(tmp_path):
    write(path := tmp_path / "app.log", b'Traceback (most recent call last):\n  File "a.py", line 1\n', age=4000)
    assert len(Watcher(path).run()) == 2


def test_a_backlog_does_not_end_inside_a_trace(tmp_path):
    text = logged(SIMPLE[1])
    padding = b"x" * (BLOCK - text.index(b"Caused by") - 1) + b"\n"
    write(path := tmp_path / "app.log", padding + text)
    watcher = Watcher(path)
    assert watcher.run(seconds=0)[-1] == "INFO ready"
    assert watcher.run() == text.decode().splitlines()[1:]

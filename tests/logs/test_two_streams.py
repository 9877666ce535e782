"""A container's standard output goes on while a stack trace is written to its standard error."""

import json

import pytest

from tests.logs.test_grouping import TRACES, events, kinds_of


def cri(stream, line, second=0):
    return f"2026-03-01T10:00:{second:02}.1Z {stream} F {line}"


def docker(stream, line, second=0):
    envelope = {"log": f"{line}\n", "stream": stream, "time": f"2026-03-01T10:00:{second:02}.1Z"}
    return json.dumps(envelope, separators=(",", ":"))


@pytest.mark.parametrize("runtime", [cri, docker])
@pytest.mark.parametrize("exception", TRACES)
def test_a_request_anywhere_in_a_trace_changes_neither(runtime, exception):
    trace = [runtime("stderr", line) for line in ["ERROR order 7 was dropped", *TRACES[exception].split("\n")]]
    request = runtime("stdout", "GET /health 200")
    apart = events(*trace, request)
    assert apart.total() == 2
    for at in range(1, len(trace)):
        assert events(*trace[:at], request, *trace[at:]) == apart


@pytest.mark.parametrize("runtime", [cri, docker])
def test_crashes_with_a_restart_between_them_are_two(runtime):
    crash = ["db.rb:8:in 'connect': base is gone (RuntimeError)", "\tfrom db.rb:9:in '<main>'"]
    lines = [runtime("stderr", line) for line in crash] + [runtime("stdout", "starting", 5)]
    lines += [runtime("stderr", line, 6) for line in crash]
    assert events(*lines) == {("base is gone (RuntimeError)", "error"): 2, ("starting", ""): 1}


@pytest.mark.parametrize("runtime", [cri, docker])
def test_the_paragraphs_of_an_exception_are_part_of_it(runtime):
    trace = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\nValueError: bad\n\nTry this.\n\nOr that.'
    lines = f"ERROR it broke\n{trace}\nINFO ready".split("\n")
    kinds = kinds_of("".join(f"{runtime('stderr', line)}\n" for line in lines))
    assert [kind.level for kind in kinds if kind] == ["error", "info"]

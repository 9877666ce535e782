"""A long line means the same whole, or in the pieces that a container runtime makes of it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.logs.test_grouping import RUNTIMES, TRACES, events, kinds_of

PIECE = 16 * 1024
RECORD = json.dumps({"msg": "till is stuck", "dump": "x y " * 9000, "level": "error"})


def cri(line, stream="stdout", size=PIECE):
    pieces = [line[at : at + size] for at in range(0, len(line), size)]
    return [
        f"2026-03-01T10:00:00.1Z {stream} {'P' if pieces[at + 1 :] else 'F'} {each}\n" for at, each in enumerate(pieces)
    ]


def docker(line, stream="stdout"):
    pieces = [f"{line}\n"[at : at + PIECE] for at in range(0, len(line) + 1, PIECE)]
    return [json.dumps({"log": each, "stream": stream}, separators=(",", ":")) + "\n" for each in pieces]


def told(*blocks):
    return [kind and (kind.cluster.text, kind.level) for kind in kinds_of(*blocks)]


@pytest.mark.parametrize("split", [cri, docker])
def test_pieces_are_joined_across_blocks_and_the_other_stream(split):
    first, *rest = split(RECORD)
    lines = [first, *split("INFO ready", "stderr"), *rest, *split("INFO done")]
    wanted = [("till is stuck", "error"), ("ready", "info"), None, None, ("done", "info")]
    assert told("".join(lines)) == told(*lines) == wanted


@given(st.integers(5, 60), st.data())
def test_a_trace_may_be_split_anywhere(size, data):
    lines = ["INFO ready"] * 45 + TRACES["IllegalStateException"].split("\n") + ["INFO done"] * 45
    pieces = [piece for line in lines for piece in cri(line, size=size)]
    cut = data.draw(st.integers(0, len(pieces)))
    found = told("".join(pieces[:cut]), "".join(pieces[cut:]))
    assert [bool(each) for each in found] == [bool(each) for each in told("".join(pieces))]
    assert len(found) == len(pieces)
    assert list(filter(None, found)) == list(filter(None, told("".join(f"{line}\n" for line in lines))))


@pytest.mark.parametrize("split", [cri, docker])
def test_a_run_waits_for_the_last_piece(runs, split):
    runs.run("".join(split("INFO ready")), 0)
    *first, last = split(RECORD)
    assert runs.rules("".join(first), 10) == []
    assert [each.title for each in runs.run(last, 20)["events"]] == ["New error: till is stuck"]


def test_lines_whose_line_feed_a_collector_took_are_not_joined():
    lines = [json.dumps({"log": text, "stream": "stdout"}) for text in ("INFO " + "x " * PIECE, "ERROR no till")]
    assert ("no till", "error") in events(*lines)


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize(
    "bulk", ["x y " * 500, "x" * 20_000, list(range(9000)), dict.fromkeys(range(3000), "x")], ids=type
)
def test_a_level_counts_at_the_end_of_a_long_record(runtime, bulk):
    line = json.dumps({"dump": bulk, "msg": "till is stuck", "level": 50})
    assert events(RUNTIMES[runtime](line)) == {("till is stuck", "error"): 1}

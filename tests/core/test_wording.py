"""Durations and sizes in words."""

import pytest

from reach_ci.core.durations import duration_in_words, parse_duration, rough_duration
from reach_ci.core.text import byte_size


@pytest.mark.parametrize(
    "words",
    ["0.25 seconds", "1 second", "1.5 seconds", "3601 seconds", "90 minutes", "36 hours", "366 days", "2 weeks"],
)
def test_exact_words_stay_as_schedules_have_stored_them(words):
    assert duration_in_words(parse_duration(words)) == words


def test_rough_words():
    said = [rough_duration(seconds) for seconds in (0.012, 59.2, 61, 5400, 100_000, 400 * 86_400 + 9)]
    assert said == ["12 milliseconds", "59 seconds", "1 minute", "90 minutes", "28 hours", "400 days"]
    assert rough_duration(150, decimals=1) == "2.5 minutes"


def test_sizes():
    assert list(map(byte_size, (0, 1, 1023, 1536, 200 * 2**20))) == [
        "0 bytes",
        "1 byte",
        "1023 bytes",
        "1.5 KiB",
        "200 MiB",
    ]

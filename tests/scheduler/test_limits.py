"""A megabyte in each place where the scheduler reads text, under a memory cap."""

import json
import resource

import pytest

from tests.scheduler.support import JOB, entry

UNITS = {
    "cron": ["1,", " ", "1/"],
    "every": ["1", "1s", "1 s "],
    "timeout": ["1.", " ", "1min"],
    "timezone": ["a", "a/", "Europe"],
    "name": ["a", "-", "\\"],
}


CAPS = {resource.RLIMIT_AS: 2**30, resource.RLIMIT_CPU: 60}


def export(folder, *entries):
    text = "".join(f"- {json.dumps(each)}\n" for each in entries)
    folder.write({"job.yaml": JOB, "agent_reach.yaml": f"schedules:\n{text}".encode()})
    return folder.reach("schedule", "export", "crontab", limits=CAPS)


@pytest.mark.parametrize("key", UNITS)
def test_a_megabyte_is_refused_in_a_few_words(folder, key):
    timing = {"every": None if key == "cron" else "1h"}
    outcome = export(folder, *(entry(**timing | {key: unit * (10**6 // len(unit)) + "!"}) for unit in UNITS[key]))
    assert outcome.code == 2 and outcome.err.count(f".{key}: ") == 3 and len(outcome.err) < 5000


def test_a_megabyte_of_vars_is_searched_for_variables(folder):
    outcome = export(folder, entry(every="1h", do="$${A:-" * 200_000))
    assert outcome.code == 0 and len(outcome.out.splitlines()) == 2


@pytest.mark.parametrize("option", ["--after", "--timezone", "--"])
def test_the_longest_argument_is_refused_in_a_few_words(folder, option):
    expression = [] if option == "--" else ["1h"]
    outcome = folder.reach("schedule", "next", *expression, option, "1s " * 40_000, limits=CAPS)
    assert outcome.code == 2 and len(outcome.err) < 500

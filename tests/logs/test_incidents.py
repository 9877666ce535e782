"""Runs of errors: one message when they start, one when they stop, and nothing learnt from them."""

import random
import re
import time
from pathlib import Path
from unittest.mock import patch

import pytest

from reach_ci.logs.incidents.joining import join
from tests.logs.support import DAY, HOUR, START, Runs, burst, repeated, rules, stamped, traffic

CALM, DOWN = "INFO request served", "ERROR gateway refused"


def undated(text):
    return re.sub(r"(?m)^\S+Z ", "", text)


def in_order(*texts):
    return "".join(sorted("".join(texts).splitlines(keepends=True), key=lambda line: line[:20]))


@pytest.mark.parametrize(
    ("start", "form"), [(0, str), (int(time.time()) - START, str), (0, undated)], ids=["past", "now", "undated"]
)
def test_an_outage_is_told_stands_clears_and_is_told_again(watch, start, form):
    def sent_after(at, *texts):
        watch.run(form(in_order(*(repeated(start + at, 600, text) for text in texts))))
        return watch.sent

    joined = "ERROR the queue is full"
    story = [(0, CALM), (600, DOWN), (0,), (1200, DOWN, joined), (1800, CALM), (3 * DAY, DOWN)]
    assert [sent_after(*each) for each in story] == [0, 1, 1, 1, 2, 3]
    assert [("gateway refused" in title, "cleared" in title) for title in watch.titles] == [
        (True, False),
        (True, True),
        (True, False),
    ]
    assert "the queue is full" in watch.hook.requests[1].json["report"]["markdown"]


def test_an_outage_that_a_run_sees_begin_is_one_message(watch):
    watch.run(repeated(0, 600, CALM))
    for at, seconds in ((600, 5), (605, 115), (720, 300)):
        last = watch.run(repeated(at, seconds, DOWN))
    assert (rules(last), watch.sent) == (["incident"], 1)
    watch.run(repeated(1020, 600, CALM))
    assert (watch.sent, "cleared" in watch.titles[-1]) == (2, True)


def test_one_error_is_one_message_and_info_is_none(watch):
    watch.run(repeated(0, 600, CALM))
    assert (rules(watch.run(stamped(600, "INFO cache warmed up"))), watch.sent) == (["new-template"], 0)
    watch.run(stamped(601, DOWN))
    assert (watch.run(repeated(605, 900, CALM)).findings, watch.sent) == ([], 1)


def test_daily_runs_tell_an_incident_that_is_over_and_one_that_goes_on(runs):
    runs.run(repeated(0, DAY, CALM, 6), DAY)
    day = repeated(DAY, HOUR, CALM, 6) + repeated(DAY + HOUR, 1800, DOWN, 6)
    [over] = runs.run(day + repeated(DAY + HOUR + 1800, DAY - HOUR - 1800, CALM, 6), 2 * DAY)["events"]
    assert over.body.startswith("300 times, first at 2026-03-02 11:00:00") and "It is over" in over.body
    third = runs.run(repeated(2 * DAY, 15 * HOUR, CALM, 6) + repeated(2 * DAY + 15 * HOUR, 9 * HOUR, DOWN, 6), 3 * DAY)
    [standing] = third["conditions"]
    assert (third["events"], standing.title, standing.body[:11]) == ([], "Incident: gateway refused", "5,400 times")
    assert "usual" not in third["overview"]


def test_an_incident_hides_no_other_news(runs):
    runs.run(repeated(0, 600, CALM), 600)
    runs.run(repeated(600, 600, DOWN), 1200)
    lone = stamped(1300, "ERROR the ledger is out of balance")
    assert runs.rules(in_order(repeated(1200, 2 * HOUR, DOWN), lone), 3 * HOUR) == ["new-error", "open new-error"]
    late = in_order(*(repeated(1200 + 2 * HOUR, 600, text) for text in (DOWN, "ERROR the queue is full")))
    assert [each.title for each in runs.run(late, 3 * HOUR)["events"]] == ["New error: the queue is full"]


def test_an_incident_ends_with_its_log_or_when_it_is_ignored(runs):
    runs.run(repeated(0, 600, CALM), 600)
    runs.run(repeated(600, 600, DOWN), 1200)
    assert [runs.rules("", 1200 + wait) for wait in (1800, 2 * HOUR)] == [["open new-error"], ["open silence"]]
    assert runs.rules(repeated(3 * HOUR, 600, DOWN), 3 * HOUR + 600) == ["open incident"]
    assert runs.run(repeated(3 * HOUR + 600, 60, DOWN), 3 * HOUR + 660, ignore=["gateway"])["conditions"] == []


@pytest.mark.parametrize("step", [20, 180])
def test_the_noise_of_the_baseline_neither_alerts_nor_keeps_an_incident_open(runs, step):
    def noisy(at, seconds):
        return in_order(repeated(at, seconds, CALM), repeated(at, seconds, DOWN, step))

    assert runs.rules(noisy(0, HOUR), HOUR) == ["error"]
    quiet = runs.run(noisy(HOUR, HOUR), 2 * HOUR)
    assert (quiet["events"], quiet["conditions"]) == ([], [])
    assert quiet["headline"] == ("nothing new, but 180 known errors" if step == 20 else "")
    assert runs.rules(repeated(2 * HOUR, 600, DOWN, 1), 2 * HOUR + 600) == ["open spike"]
    assert runs.rules(noisy(2 * HOUR + 600, 600), 2 * HOUR + 1200) == []


def test_a_flood_in_the_baseline_stands_for_three_days_and_is_then_called_noise(runs):
    days = [runs.run(repeated(day * DAY, DAY, DOWN, 20), (day + 1) * DAY) for day in range(5)]
    assert [len(each["conditions"]) for each in days] == [1, 1, 1, 0, 0]
    assert [finding.rule for each in days for finding in each["events"]] == ["usual-error"]
    assert days[-1]["headline"] == "nothing new, but 4,320 known errors"


def test_an_outage_that_began_in_the_baseline_stands(runs):
    assert runs.rules(repeated(0, 5 * HOUR, CALM) + repeated(5 * HOUR, HOUR, DOWN), 6 * HOUR) == ["open error"]


def test_a_short_burst_is_told_when_it_returns_and_hides_no_outage(runs):
    runs.run(repeated(0, 600, CALM), 600)
    told = [runs.rules(burst(at, 300, DOWN), at + 60) for at in (600, 3 * DAY, 4 * DAY)]
    assert told == [["new-error"], ["spike"], []]
    assert runs.rules(repeated(5 * DAY, 600, DOWN), 5 * DAY + 600) == ["open spike"]


@pytest.mark.parametrize("level", ["ERROR", "WARN"])
def test_a_spike_has_its_own_example_and_start(runs, level):
    rare = f"{level} timeout talking to 10.0.0.1"
    runs.run(in_order(repeated(0, HOUR, CALM), stamped(9, rare)), HOUR)
    flood = "".join(stamped(HOUR + 2880 + at // 10, f"{level} timeout talking to 10.9.9.9") for at in range(300))
    [spike] = runs.run(stamped(HOUR, rare) + flood, 2 * HOUR)["events"]
    assert (spike.rule, spike.quote[-8:]) == ("spike", "10.9.9.9")
    assert re.search(r"first at 2026-03-01 11:48:0[01] UTC, last at 2026-03-01 11:48:29", spike.body)


def test_errors_that_start_together_are_one_finding_earliest_first(runs):
    runs.run(repeated(0, 600, CALM), 600)
    texts = ["the pool is empty", "no route to the database", "checkout gave up", "queue overflowed", "lease lost"]
    lines = [stamped(600 + at // 3, f"ERROR {text}") for at, text in enumerate(texts)]
    [found] = runs.run("".join(lines) + lines[-1] * 3, 660)["events"]
    assert (found.title, f"{found.quote}\n") == ("New error: the pool is empty, with 4 more errors", "".join(lines))


def test_the_first_login_of_root_is_a_finding(runs):
    def logins(at, *users):
        return "".join(
            stamped(at, f"sshd[7]: Accepted publickey for {user} from 10.0.0.7 port 22 ssh2") for user in users
        )

    usual = ["deploy", "backup", "www", "root2"] * 15
    runs.run(logins(0, *usual), 1)
    [found] = runs.run(logins(60, *usual, "root"), 61)["events"]
    assert (found.severity, "root login" in found.title, "for root from" in found.quote) == ("minor", True, True)
    assert runs.rules(logins(120, "root"), 121) == []


@pytest.mark.parametrize("wrong", [365 * DAY, 3 * DAY, -365 * DAY])
@pytest.mark.parametrize("at", [0, 15, 16, 120])
def test_a_misdated_line_mutes_no_silence(runs, wrong, at):
    lines = repeated(0, 1200, CALM, 10).splitlines(keepends=True)
    lines.insert(at, stamped(wrong, CALM))
    runs.run("".join(lines), 1200)
    assert runs.rules("", 1200 + 2 * HOUR) == ["open silence"]


def test_neither_a_misdated_line_nor_a_clock_set_back_ends_an_incident(runs):
    runs.run(repeated(0, 600, CALM), 600)
    [opened] = runs.run(repeated(600, 600, DOWN), 1200)["conditions"]
    for text in (stamped(365 * DAY, DOWN), repeated(1200, 300, DOWN), repeated(1500 - HOUR, 300, DOWN)):
        assert [each.fingerprint for each in runs.run(text, 1500)["conditions"]] == [opened.fingerprint]
    assert runs.rules(repeated(1800 - HOUR, 600, CALM), 2400) == []


@pytest.mark.parametrize("dated", [1200, 100 * DAY])
def test_a_run_with_a_wrong_clock_erases_and_mutes_nothing(runs, dated):
    runs.run(repeated(0, 1200, CALM, 1), 1200)
    runs.run(stamped(dated, CALM), 100 * DAY)
    assert runs.rules("", 1200 + 2 * HOUR) == ["open silence"]
    assert runs.rules(repeated(3 * HOUR, 600, CALM, 1), 3 * HOUR + 600) == []


def test_a_long_run_finds_the_same_as_a_short_one(runs):
    runs.run(traffic(0, HOUR), HOUR)
    calm = repeated(HOUR, 12 * HOUR, "INFO served /items/7 status=200", 1)
    trouble = stamped(11 * HOUR, DOWN) + repeated(12 * HOUR, 900, DOWN, 2) + burst(10 * HOUR, 100)
    found = runs.run(in_order(calm, trouble), 13 * HOUR)["events"]
    assert [(each.rule, each.body[:9]) for each in found[:2]] == [("new-error", "450 times"), ("spike", "100 times")]


def test_a_checkpoint_of_the_first_release_goes_on(tmp_path):
    frozen = Path(__file__).with_name("checkpoint_0_1_0.json").read_text()
    runs, nightly = Runs(tmp_path, frozen.replace("/logs", str(tmp_path))), "ERROR backup lock is held"
    runs.log.write_text(traffic(0, HOUR) + traffic(HOUR, HOUR) + burst(2 * HOUR, 100, nightly))
    now, ids = runs.memory.time - START, {each.ids[0] for each in runs.memory.clusters}
    result = runs.run(traffic(2 * HOUR + 20, HOUR) + burst(3 * HOUR + 20, 100, nightly), now + HOUR)
    assert (result["lines"], result["events"], result["conditions"]) == (820, [], [])
    assert {row["id"] for row in result["templates"]} == ids
    assert runs.rules(repeated(4 * HOUR, 600, nightly), now + 2 * HOUR) == ["open spike"]


def _incidents(folder, baseline, lines, cuts):
    """Each as the minute in which it was over, which no two share."""
    runs, found = Runs(folder), []
    runs.run(baseline, HOUR)

    def noting(*arguments):
        news = join(*arguments)
        found.extend(each.until for each in filter(None, [news.ended, *news.past]))
        return news

    for low, high in zip([0, *cuts], [*cuts, len(lines)], strict=True):
        with patch("reach_ci.logs.incidents.watching.join", noting):
            runs.run("".join(lines[low:high]), HOUR)
    return found


@pytest.mark.parametrize("seed", range(12))
def test_how_a_log_is_cut_into_runs_does_not_change_its_incidents(tmp_path_factory, seed):
    rng = random.Random(seed)
    kinds = [DOWN, "ERROR mail 7 bounced", "FATAL the queue is full"]
    troubles = [
        repeated(rng.randrange(HOUR, 4 * HOUR), rng.choice([1, 40, 200, 400, 1500]), rng.choice(kinds), step)
        for step in rng.choices([2, 7, 45, 110], k=8)
    ]
    troubles.append(repeated(5 * HOUR, 600, DOWN))
    lines = in_order(traffic(HOUR, 5 * HOUR, 20), *troubles).splitlines(keepends=True)
    whole, *cut = (
        _incidents(tmp_path_factory.mktemp("log"), traffic(0, HOUR), lines, sorted(rng.sample(range(len(lines)), cuts)))
        for cuts in (0, 5, 60)
    )
    assert whole and cut == [whole, whole]

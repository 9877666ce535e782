import random
import re
import time
from datetime import datetime

import pytest

from tests.fakes.server import Response
from tests.store.support import (
    BLOCK,
    DOWN,
    HANG,
    PLAIN,
    Inbox,
    gauge,
    gauge_command,
    kill,
    runs,
    sql,
    store_file,
    stored_bytes,
)
from tests.support import wait_until

pytestmark = pytest.mark.usefixtures("either_store")


def statuses(outcome):
    return [each["status"] for each in outcome.json["deliveries"]]


def test_a_short_outage_is_ridden_out(folder, inbox):
    inbox.will(DOWN, DOWN, DOWN, None)
    assert gauge(folder, *inbox.to(), level=90).code == 0
    assert len(inbox.taken) == 1


def test_the_next_run_delivers_in_order_with_the_original_time(folder, inbox):
    inbox.will(DOWN)
    for level in (90, 99):
        outcome = gauge(folder, *inbox.to(), level=level)
        assert outcome.code == 1 and "the next run sends it" in outcome.err
    assert len(inbox.requests) == 8
    assert "webhook has 2 messages waiting" in folder.reach("doctor").out
    first_try = inbox.requests[0]
    inbox.will(None)
    assert gauge(folder, *inbox.to(), level=10).code == 0
    assert inbox.titles == ["main is at 90", "main is at 99", "cleared: main is at 10"]
    assert inbox.requests[8].body == first_try.body
    assert datetime.fromisoformat(inbox.taken[0]["time"]).tzinfo
    assert [run["deliveries"][0]["status"] for run in runs(folder)] == ["sent"] * 3
    assert folder.reach("doctor").code == 0


def test_one_destination_holds_up_no_other(folder, inbox, serve):
    other = serve(Inbox())
    inbox.will(HANG, DOWN)
    process = folder.start(*gauge_command(folder, *inbox.to(), *other.to(), level=90))
    wait_until(lambda: inbox.hanging.is_set() and sql(folder, "SELECT 1 FROM message WHERE status = 'sent'"))
    kill(process, folder)
    outcome = gauge(folder, *inbox.to(), *other.to(), "--format", "json", level=99)
    assert (outcome.code, statuses(outcome)) == (1, ["queued", "sent"])
    assert other.titles == ["main is at 90", "main is at 99"]


@pytest.mark.parametrize("trouble", [DOWN, HANG], ids=["outage", "killed"])
def test_parts_that_were_sent_are_not_sent_again(folder, inbox, trouble):
    command = gauge_command(folder, *inbox.to("discord"), level=90, lines=8)
    inbox.will(None, trouble)
    if trouble == HANG:
        process = folder.start(*command)
        wait_until(inbox.hanging.is_set)
        kill(process, folder)
    else:
        assert folder.reach(*command).code == 1
    inbox.will(None)
    assert folder.reach(*command).code == 0
    assert len(inbox.taken) > 2
    assert re.findall(r"line(\d+)", str(inbox.taken)) == list("01234567")


def test_a_refusal_is_shown_and_kept_until_the_destination_works(folder, inbox):
    inbox.will(Response(b"too_ugly", 400), None)
    assert gauge(folder, *inbox.to(), level=90).code == 1
    assert len(inbox.requests) == 1
    [delivery] = runs(folder)[0]["deliveries"]
    assert delivery["status"] == "failed" and "too_ugly" in delivery["detail"]
    doctor = folder.reach("doctor")
    assert doctor.code == 1 and re.search("webhook refused 1 message .*too_ugly", doctor.out)
    assert gauge(folder, *inbox.to(), level=99).code == 0
    assert inbox.titles == ["main is at 90", "main is at 99"]
    assert folder.reach("doctor").code == 0


def test_a_message_is_given_up_after_a_month_of_tries_and_what_stands_is_then_told_afresh(folder, inbox):
    inbox.will(DOWN)
    gauge(folder, *inbox.to(), level=90)
    sql(folder, "UPDATE message SET created = created - 31 * 86400")
    assert "It is kept" in gauge(folder, *inbox.to(), level=90).err  # One wrong date drops nothing.
    sql(folder, "UPDATE message SET attempts = 5")
    assert "given up after 30 days" in gauge(folder, *inbox.to(), level=90).err
    assert sql(folder, "SELECT status, target FROM message") == [("failed", "")]
    inbox.will(None)
    assert gauge(folder, *inbox.to(), level=91).code == 0
    assert inbox.titles == ["main is at 91"]
    assert folder.reach("doctor").code == 0


def test_any_other_run_tries_a_waiting_message_without_failing_for_it(folder, inbox):
    inbox.will(DOWN)
    gauge(folder, *inbox.to(), level=90)
    assert folder.run(PLAIN).code == 0
    [(target,)] = sql(folder, "SELECT target FROM message")
    sql(folder, "UPDATE message SET target = ?", target.replace('"webhook"', '"pigeon"'))
    assert folder.run(PLAIN).code == 0
    sql(folder, "UPDATE message SET target = ?", target)
    inbox.will(None)
    assert folder.run(PLAIN).code == 0
    assert inbox.titles == ["main is at 90"]


@pytest.mark.parametrize("stage", ["first", "last"])
def test_a_kill_before_the_commit_moves_no_state(folder, inbox, stage):
    process = folder.start(*gauge_command(folder, *inbox.to(), level=90, **{stage: BLOCK}))
    wait_until((folder.path / "reached").exists)
    kill(process, folder)
    assert gauge(folder, *inbox.to(), level=91).code == 0
    folder.write({"go": ""})
    assert inbox.titles == ["main is at 91"]
    assert {(each["news"], each["rule"]) for each in inbox.taken[0]["alerts"]} == {
        ("new", "level"),
        ("past", "crashed"),
    }


def test_a_kill_between_the_commit_and_the_send_loses_nothing(folder, inbox):
    inbox.will(HANG, None)
    sender = folder.start(*gauge_command(folder, *inbox.to(), level=90, tank="spare"))
    wait_until(inbox.hanging.is_set)
    # This one commits, and then waits for its turn at the destination.
    waiter = folder.start(*gauge_command(folder, *inbox.to(), level=90))
    wait_until(lambda: len(sql(folder, "SELECT id FROM message")) == 2)
    assert len(sql(folder, "SELECT 1 FROM alert WHERE source = '/changes'")) == 2
    kill(waiter, folder)
    kill(sender, folder)
    assert gauge(folder, *inbox.to(), level=91).code == 0
    assert inbox.titles == ["spare is at 90", "main is at 90"]
    assert inbox.requests[0].headers["Idempotency-Key"] == inbox.requests[1].headers["Idempotency-Key"]


def test_a_run_that_is_told_to_stop_keeps_its_message(folder, inbox):
    inbox.will(HANG, None)
    with folder.start(*gauge_command(folder, *inbox.to(), level=90)) as process:
        wait_until(inbox.hanging.is_set)
        process.terminate()
        assert b"the next run sends it" in process.communicate()[1]
    assert gauge(folder, *inbox.to(), level=90).code == 0
    assert inbox.titles == ["main is at 90"]


def test_kills_at_random_moments_lose_nothing_and_repeat_only_the_same_message(folder, inbox):
    chance, rounds = random.Random(1), 12
    started = time.monotonic()
    folder.reach(*gauge_command(folder, *inbox.to(), level=90), fresh=True)
    usual = time.monotonic() - started
    for number in range(rounds):
        command = gauge_command(folder, *inbox.to(), level=90 * (number % 2))
        process = folder.start(*command)
        time.sleep(usual * chance.uniform(0.4, 1))
        kill(process, folder)
        assert folder.reach(*command).code == 0
    distinct = {message["run_id"]: message["title"] for message in inbox.taken if "main is at" in message["title"]}
    assert list(distinct.values()) == ["main is at 90", *["cleared: main is at 0", "main is at 90"] * (rounds // 2)]
    assert folder.reach("doctor").code == 0
    assert "running" not in {run["status"] for run in runs(folder, "--limit", 50)}


def test_a_dry_run_saves_and_sends_nothing(folder, inbox):
    assert "webhook would get" in gauge(folder, *inbox.to(), "--dry-run", level=90).out
    assert not store_file(folder).parent.exists()
    inbox.will(DOWN)
    gauge(folder, *inbox.to(), level=90)
    before, requests = stored_bytes(folder), len(inbox.requests)
    assert gauge(folder, *inbox.to(), "--dry-run", level=90).everything == ""
    assert "Worse" in gauge(folder, *inbox.to(), "--dry-run", level=99).out
    assert (stored_bytes(folder), len(inbox.requests)) == (before, requests)


@pytest.mark.parametrize(
    ("kind", "throttled", "taken"),
    [
        ("dingtalk", Response({"errcode": 410100, "errmsg": "send too fast"}), {"errcode": 0}),
        ("dingtalk", Response({"errcode": 660026, "errmsg": "sending too many messages"}), {"errcode": 0}),
        ("wecom", Response({"errcode": 45033, "errmsg": "api concurrent out of limit"}), {"errcode": 0}),
        ("feishu", Response({"code": 9499, "msg": "too many request"}, 400), {"code": 0}),
    ],
)
def test_a_throttled_message_is_tried_again_in_the_same_run(folder, inbox, kind, throttled, taken):
    inbox.will(throttled, Response(taken))
    assert (gauge(folder, *inbox.to(kind), level=90).code, len(inbox.requests)) == (0, 2)

"""The plain webhook, and Apprise."""

import hmac

from tests.delivery.support import configure, detail, send, statuses
from tests.fakes.server import Response
from tests.support import made_up


def test_a_webhook_gets_signed_json_and_the_same_key_when_it_is_sent_again(folder, serve):
    answers = [Response(status=503, headers={"Retry-After": 0}), Response(status=204)]
    server, secret = serve(lambda request: answers.pop(0)), made_up()
    configure(folder, ops={"type": "webhook", "url": f"{server.url}/in", "secret": secret})
    outcome = send(folder, "**磁盘** @all", "--to", "ops")
    assert outcome.code == 0
    first, second = server.requests
    assert (first.body, first.headers["Idempotency-Key"]) == (second.body, second.headers["Idempotency-Key"])
    assert second.headers["X-Reach-Signature"] == "sha256=" + hmac.digest(secret.encode(), second.body, "sha256").hex()
    assert second.json.keys() == outcome.json.keys() - {"deliveries"} | {"title", "time", "host", "job", "alerts"}
    assert second.json["report"]["markdown"] == "**磁盘** @all"


def test_apprise_gets_plain_text_with_mentions_broken(folder, serve):
    server = serve(lambda request: Response(b"ok"))
    url = server.url.replace("http", "json")
    assert send(folder, "**Full** @channel [docs](https://example.com/)", "--to", f"apprise={url}/in").code == 0
    [request] = server.requests
    assert request.json["message"].startswith("Nightly\n\nFull @\u200bchannel docs (https://example.com/)\n")


def test_a_failure_in_apprise_is_queued_and_shows_no_address(folder, serve):
    server, token = serve(lambda request: Response(b"down", 500)), made_up()
    url = server.url.replace("http", "json")
    outcome = send(folder, "Hello", "--to", f"apprise={url}/{token}", "--log-level", "DEBUG")
    assert (outcome.code, statuses(outcome)) == (1, {"apprise": "queued"})
    assert "Apprise could not send it" in detail(outcome)
    assert token not in outcome.everything


def test_the_host_is_the_one_that_the_environment_names(folder, serve):
    hook = serve(lambda request: Response({}))
    arguments = ("--var=always=true", "--var=checks=load", f"--to=webhook={hook.url}")
    folder.reach("recipe", "run", "disk-check", *arguments, env={"AGENT_REACH_HOST": "db-7"})
    assert (hook.requests[0].json["host"], hook.requests[0].json["title"][:5]) == ("db-7", "db-7:")

"""One report, sent by the real command to a fake of each chat service."""

import re
import time

import pytest

from reach_ci.core.markup import escape_markdown
from tests.delivery.support import LOOK_ALIKES, configure, detail, options, send, start_chats, statuses
from tests.fakes.chat import SERVICES, DingTalk, Feishu, Slack, Telegram
from tests.fakes.server import Response
from tests.support import made_up

REPORT = """
The disk is **nearly full**. See [the runbook](https://example.com/run?a=1&b=2) and run `df -h`.

| Mount | Used |
|---|---|
| /var | 91% |
| /数据 | 7% |

```
if a < b && c:
    clean()
```
"""


def test_each_service_gets_its_own_markup(folder, serve):
    fakes = start_chats(folder, serve)
    outcome = send(folder, REPORT, *options(fakes))
    assert (outcome.code, statuses(outcome)) == (0, dict.fromkeys(fakes, "sent"))
    for kind, fake in fakes.items():
        [seen] = fake.seen
        assert (fake.refused, fake.text.split()[0]) == ([], "Nightly"), kind
        assert re.search(r"if a < b && c:\s*\n[ \xa0]{4}clean\(\)", fake.text), kind
        assert not re.search(r"[*`|#\\]|&amp;", fake.text), kind
        if kind == "feishu":
            assert "the runbook (https://example.com/run?a=1&b=2)" in fake.text
        else:
            assert seen.bold[:2] == ["Nightly", "nearly full"], kind
            assert seen.links == [("the runbook", "https://example.com/run?a=1&b=2")], kind
        if kind in ("teams", "feishu", "dingtalk", "wecom"):
            assert re.search(r"• /var · Used: 91%\n+• /数据 · Used: 7%", fake.text), kind
        else:
            assert seen.code[:2] == ["df -h", "Mount  Used\n/var   91%\n/数据  7%"], kind


def test_a_long_report_arrives_whole_in_numbered_parts_within_the_rate_limits(folder, serve):
    small = ["slack", "discord", "googlechat", "telegram", "wecom"]
    for kinds, size in ((small, 150), (SERVICES.keys() - small, 560)):
        fakes = start_chats(folder, serve, kinds)
        rows = [f"row{number:03} of the report, 磁盘已满 🔥" for number in range(size)]
        body = "\n".join([*rows[:20], "```", *rows[20:], "```"])
        assert send(folder, body, *options(fakes)).code == 0
        for kind, fake in fakes.items():
            total = len(fake.sources)
            assert (total > 1, fake.refused) == (True, []), kind
            assert re.findall(r"row.*🔥", fake.text) == rows, kind
            assert re.findall(r"\((\d+)/(\d+)\)", fake.text) == [(str(n + 1), str(total)) for n in range(total)], kind
            assert "`" not in fake.text, kind


def test_no_report_notifies_anyone(folder, serve):
    names = '@all @here @channel @someone <!channel> <!subteam^S1> <@123> <@&4> <users/all> <at user_id="all"></at>'
    disguises = [
        names,
        escape_markdown(names).replace("@", "\\@"),
        names.replace("@", "&#64;").replace("<", "&lt;"),
        "&amp;#64;all &amp;commat;here &amp;lt;!here&amp;gt;",
        f"`{names}`",
        f"```\n{names}\n```",
        f"[{names}](https://example.com/)",
        "[a](https://example.com/@all?b=@here,@channel) [b](tg://user?id=1) <https://example.com/?c=@channel>",
        "[c](<https://example.com/\\><!channel\\>>) [d](!channel) [e](users/all)",
        '@**all** **@**here @`channel` <`!channel`> <us**ers/all**> <a`t user_id="all">` @[all](mailto:a)',
    ]
    fakes = start_chats(folder, serve)
    assert send(folder, "\n\n".join(disguises), *options(fakes), title="@everyone <!here>").code == 0
    for kind, fake in fakes.items():
        assert fake.notified == [], kind
        assert fake.text.translate(LOOK_ALIKES).count(names) == 6, kind


def test_escaped_text_stays_text_and_an_image_is_only_a_link(folder, serve):
    text = "a *b* **c** __init__ ~~d~~ `e` [f](https://example.com/) <b>g</b> &lt; \\. snake_case\n# h\n> i"
    fakes = start_chats(folder, serve)
    body = f"{escape_markdown(text)}\n\n![pixel](https://example.com/p.png)"
    assert send(folder, body, *options(fakes)).code == 0
    for kind, fake in fakes.items():
        [seen] = fake.seen
        assert " ".join(text.split()) in " ".join(fake.text.translate(LOOK_ALIKES).split()), kind
        if kind != "feishu":
            assert (seen.bold, seen.code, seen.links) == (["Nightly"], [], [("pixel", "https://example.com/p.png")])


@pytest.mark.parametrize("service", [Feishu, DingTalk])
def test_every_part_is_signed_and_has_the_keyword(folder, serve, service):
    keys = {"secret": made_up(), "keyword": "[告警_*]"}
    fake = serve(service(**keys))
    ops = {"type": "Lark" if service is Feishu else "dingtalk", "url": fake.hook}
    configure(folder, ops=ops | keys)
    assert send(folder, "磁盘" * 4000, "--to", "ops").code == 0
    assert (len(fake.seen), fake.refused) == (2, [])

    for wrong, refusal in (({"secret": made_up()}, "signature"), ({"keyword": ""}, "keyword")):
        configure(folder, ops=ops | keys | wrong)
        outcome = send(folder, "Hello", "--to", "ops")
        assert (outcome.code, statuses(outcome)) == (1, {"ops": "failed"})
        assert f"refused: {refusal}" in detail(outcome)
        assert keys["secret"] not in outcome.everything


def test_a_rate_limit_is_waited_out_even_inside_a_200(folder, serve):
    fakes = start_chats(folder, serve)
    for fake in fakes.values():
        fake.script = ["busy"]
    assert send(folder, "Hello", *options(fakes)).code == 0
    assert [(len(fake.seen), fake.refused) for fake in fakes.values()] == [(1, ["busy"])] * len(fakes)


def test_a_final_refusal_fails_at_once_and_no_address_is_shown(folder, serve):
    fakes = start_chats(folder, serve)
    for fake in fakes.values():
        fake.script = ["gone"]
    outcome = send(folder, "Hello", *options(fakes), "--log-level", "DEBUG")
    assert (outcome.code, statuses(outcome)) == (1, dict.fromkeys(fakes, "failed"))
    shown = outcome.everything + folder.reach("history", "show", outcome.json["run_id"]).everything
    assert [kind for kind, fake in fakes.items() if fake.token in shown or len(fake.requests) != 1] == []


def test_a_part_that_was_slow_to_arrive_is_not_followed_too_soon(folder, serve):
    fakes = start_chats(folder, serve, ["slack"])
    slack, delays = fakes["slack"], [0.9]
    handle = slack.handle

    def handle_the_first_late(request):
        time.sleep(delays.pop() if delays else 0)
        return handle(request)

    slack.handle = handle_the_first_late
    assert send(folder, "a line of the report\n" * 250, *options(fakes)).code == 0
    assert (len(slack.sources), slack.refused) == (2, [])


def test_a_lasting_hidden_error_or_a_strange_answer_is_queued(folder, serve):
    fakes = start_chats(folder, serve, ["feishu", "dingtalk", "wecom", "mattermost"])
    for kind, fake in fakes.items():
        fake.script = ["down" if kind == "mattermost" else "busy"] * 4
    proxy = serve(lambda request: Response(b"<h1>Sign in</h1>"))
    patient = serve(lambda request: Response({"retry_after": 3600.5}, 429))
    arguments = options([*fakes, f"slack={proxy.url}/hook", f"discord={patient.url}/hook"])
    assert set(statuses(send(folder, "First", *arguments)).values()) == {"queued"}
    assert len(patient.requests) == 1

    assert send(folder, "Second", *options(fakes)).code == 0
    assert [re.findall("First|Second", fake.text) for fake in fakes.values()] == [["First", "Second"]] * len(fakes)


def test_an_error_page_that_repeats_the_token_is_masked(folder, serve):
    token, password = made_up(35), made_up(12)
    echo = serve(lambda request: Response(f"no bot {token} for {password}".encode(), 404))
    url = echo.url.replace("//", f"//me:{password}@")
    configure(folder, ops={"type": "telegram", "url": f"{url}/bot1234:{token}", "chat_id": "1"})
    for outcome in (send(folder, "Hello", "--to", "ops"), folder.reach("doctor", "--send")):
        assert "no bot" in outcome.everything
        assert token not in outcome.everything and password not in outcome.everything


def test_a_redirect_is_not_followed(folder, serve):
    elsewhere = serve(Slack())
    moved = serve(lambda request: Response(status=307, headers={"Location": elsewhere.hook}))
    assert statuses(send(folder, "Hello", "--to", f"slack={moved.url}/hook")) == {"slack": "failed"}
    assert elsewhere.requests == []


def test_telegram_takes_a_number_for_its_chat(folder, serve):
    fake = serve(Telegram())
    configure(folder, ops={"type": "telegram", "url": fake.hook.partition("?")[0] + "/sendMessage", "chat_id": -100})
    outcome = send(folder, "Hello", "--to", "ops")
    assert (outcome.code, len(fake.seen)) == (0, 1), outcome.err

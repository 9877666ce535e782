"""Naming, checking and trying destinations."""

import pytest

from tests.delivery.support import configure, options, send, start_chats
from tests.fakes.chat import Slack
from tests.fakes.mail import MailServer
from tests.support import made_up

TOKEN = made_up()
HOOK = f"https://chat.example/{TOKEN}"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("opz", 'did you mean "ops"?'),
        ("slack", "write slack=..."),
        ("ana@example.com", "write email=ana@example.com"),
        (HOOK, "needs the kind before a URL"),
        (HOOK.removeprefix("https://"), "needs the kind before a URL"),
        (f"slak={HOOK}", 'did you mean "slack"?'),
        (f"slack={TOKEN}", "needs a url"),
        ("slack=${UNSET}", "${UNSET} is not set"),
        (f"telegram={HOOK}", "needs a chat"),
        (f"apprise=nothing://{TOKEN}", "Apprise does not know this URL"),
        ("email=ana@example.com", "needs a mail server"),
    ],
    ids=lambda text: text.replace(TOKEN, "")[:24],
)
def test_a_wrong_destination_is_explained_and_not_repeated(folder, given, said):
    configure(folder, ops={"type": "slack", "url": "${UNSET}"})
    outcome = send(folder, "Hello", "--to", given, "--dry-run")
    assert (outcome.code, outcome.out) == (2, "")
    assert said in outcome.err and TOKEN not in outcome.err


def test_doctor_explains_each_wrong_section(folder):
    wrong = {
        "needs a type": {"url": HOOK},
        'did you mean "url"?': {"type": "slack", "uri": HOOK},
        "signs nothing": {"type": "slack", "url": HOOK, "secret": TOKEN},
        "asks for no keyword": {"type": "wecom", "url": HOOK, "keyword": "alert"},
        "needs recipients": {"type": "email"},
        '"a@example.com; b@example.com" is no mail address': {"type": "email", "to": "a@example.com; b@example.com"},
        '"a@example.com\\nBcc: b@example.com" is no': {"type": "email", "to": "a@example.com\nBcc: b@example.com"},
    }
    smtp = {"host": "mail.example", "from": "cron@example.com"}
    configure(folder, smtp, **{f"d{number}": keys for number, keys in enumerate(wrong.values())})
    outcome = folder.reach("doctor")
    shown = " ".join(outcome.everything.split())
    assert outcome.code != 0 and "config.toml:1:" in shown and TOKEN not in shown
    assert [said for said in wrong if said not in shown] == []


def test_a_dry_run_shows_each_message_and_sends_none(folder, serve):
    fakes = start_chats(folder, serve, ["slack", "telegram"])
    outcome = send(folder, "**Full**", *options(fakes), "--dry-run")
    assert outcome.code == 0
    assert "*Nightly*" in outcome.everything and "<b>Full</b>" in outcome.everything
    assert [fake for fake in fakes.values() if fake.requests or fake.token in outcome.everything] == []


def test_doctor_sends_a_test_message_only_when_asked(folder, serve):
    fakes = start_chats(folder, serve)
    assert folder.reach("doctor").code == 0
    assert not any(fake.requests for fake in fakes.values())
    fakes["teams"].script = ["gone"]
    outcome = folder.reach("doctor", "--send")
    assert outcome.code == 1 and "answered 401" in outcome.everything
    assert [kind for kind, fake in fakes.items() if "Test message" not in fake.text] == ["teams"]
    assert [kind for kind, fake in fakes.items() if fake.token in outcome.everything] == []


def test_an_unset_variable_in_what_is_not_used_stops_nothing(folder, serve):
    fake = serve(Slack())
    unused = {"type": "slack", "url": "${UNSET}"}
    configure(folder, {"password": "${UNSET}"}, ops={"type": "slack", "url": "${HOOK}"}, unused=unused)
    assert send(folder, "Hello", "--to", "ops", "--to", "slack=${HOOK}", env={"HOOK": fake.hook}).code == 0
    assert len(fake.seen) == 1


def test_a_tracked_file_gets_no_variables_until_it_is_named(repo, serve, tmp_path):
    fake, env = serve(Slack()), {"PASSWORD": made_up()}
    env["HOOK_PATH"] = fake.hook.removeprefix(fake.url)
    with MailServer(tmp_path / "ca.pem", login=("cron@example.com", env["PASSWORD"])) as mail:
        settings = f"""
            destinations:
              ops: {{type: slack, url: "{fake.url}${{HOOK_PATH}}"}}
            smtp:
              {{host: 127.0.0.1, port: {mail.port}, ca_file: {mail.ca_file},
               user: cron@example.com, password: "${{PASSWORD}}"}}
        """
        repo.commit({"agent_reach.yaml": settings})
        names = ["ops", "email=ana@example.com"]
        for name in names:
            outcome = send(repo, "Hello", "--to", name, env=env)
            assert outcome.code == 2 and "add --settings agent_reach.yaml" in outcome.err
        assert repo.reach("doctor", "--send", env=env).code != 0
        assert (fake.requests, mail.logins) == ([], [])
        assert send(repo, "Hello", *options(names), "--settings", "agent_reach.yaml", env=env).code == 0
        assert (len(fake.seen), len(mail.messages)) == (1, 1)


def test_with_no_destination_in_the_settings_the_error_says_how_to_get_one(folder):
    assert "add it under destinations" in folder.reach("recipe", "run", "disk-check", "--to", "ops").err

"""Mail, through real SMTP servers."""

import json
import shutil
import socket
import subprocess
from contextlib import ExitStack
from io import BytesIO
from urllib.request import ProxyHandler, build_opener
from zipfile import ZipFile

import pytest
import trustme

from tests.delivery.support import configure, detail, send, statuses
from tests.fakes.mail import MailServer
from tests.support import made_up, wait_until

LOGIN = ("cron@example.com", made_up())
SIGN_IN = {"user": LOGIN[0], "password": LOGIN[1]}
ANA, BO, CY = (f"{name}@example.com" for name in ("ana", "bo", "cy"))


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:
        yield lambda *arguments, **more: stack.enter_context(MailServer(tmp_path / "ca.pem", *arguments, **more))


def mail(folder, server, body="Hello", *arguments, to=(ANA,), title="Nightly", **smtp):
    usual = {"host": "127.0.0.1", "port": server.port, "from": LOGIN[0], "ca_file": server.ca_file}
    configure(folder, usual | smtp, ops={"type": "email", "to": to})
    return send(folder, body, "--to", "ops", *arguments, title=title)


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
def test_a_mail_has_both_parts_and_goes_encrypted_after_a_login(folder, start, tls):
    server = start(tls, LOGIN)
    body = "**Full** <script>x</script> @all [docs](https://example.com/)\n\n| A | B |\n|-|-|\n| long | 2 |"
    assert mail(folder, server, body, to=[ANA, f"Bo <{BO}>, {ANA}"], tls=tls, **SIGN_IN).code == 0
    [envelope], [message] = server.envelopes, server.messages
    assert (envelope.mail_from, envelope.rcpt_tos, server.encrypted) == (LOGIN[0], [ANA, BO], [True])
    assert (message["Subject"], message["To"]) == ("Nightly", f"{ANA}, Bo <{BO}>")
    assert message["Date"].datetime.tzinfo and message["Message-ID"].endswith("@example.com>")
    text, html = (part.get_content().replace("\r\n", "\n") for part in message.iter_parts())
    assert "Full <script>x</script> @all docs (https://example.com/)\n\nA     B\nlong  2\n" in text
    assert "<strong>Full</strong> &lt;script&gt;" in html
    assert "<td style=" in html  # Many mail clients drop a style sheet.


def test_each_recipient_can_be_read_wherever_the_header_is_folded(folder, start):
    server = start()
    names = [f"{'Renée' if size % 2 else 'Lind, Bo'} {'x' * size}" for size in range(1, 40)] + ["A, " * 40 + "z"]
    to = [f'"{name}" <user{number}@example.com>' for number, name in enumerate(names)]
    assert mail(folder, server, to=to).code == 0
    found = server.messages[0]["To"].addresses
    assert [each.username for each in found] == [f"user{number}" for number in range(len(names))]
    assert [each.display_name for each in found] == names


def test_long_lines_and_other_alphabets_survive_seven_bits(folder, start):
    server, password = start(login=(LOGIN[0], "ä" + LOGIN[1])), "ä" + LOGIN[1]
    title, body = "Größe: 磁盘已满 🔥 " * 6 + "end", f"{'x' * 3000}\n\n{'磁盘' * 900}\n\n.\n\nFrom here"
    names = ["Müller, Jörg", "李雷"]
    to = [f'"{names[0]}" <{ANA}>, {names[1]} <{BO}>']
    more = {"from": f"监控 <{LOGIN[0]}>", "user": LOGIN[0], "password": password}
    assert mail(folder, server, body, to=to, title=title, **more).code == 0
    [envelope], [message] = server.envelopes, server.messages
    assert envelope.content.isascii() and max(map(len, envelope.content.split(b"\r\n"))) <= 998
    assert (message["Subject"], message["From"]) == (title, more["from"])
    assert [address.display_name for address in message["To"].addresses] == names
    assert body in message.get_body(["plain"]).get_content().replace("\r\n", "\n")


def test_a_title_cannot_add_a_header(folder, start):
    server = start()
    title = f"a\r\nBcc: {BO}\u2028 =?utf-8?q?b=0D=0ABcc:_{CY}?= \0"
    assert mail(folder, server, title=title).code == 0
    [message] = server.messages
    assert (message["Bcc"], server.envelopes[0].rcpt_tos) == (None, [ANA])
    assert BO in message["Subject"] and "\n" not in message["Subject"]


@pytest.mark.parametrize(
    ("server", "smtp", "said"),
    [
        ({}, {"ca_file": ""}, "is not trusted"),
        ({"tls": "implicit"}, {"ca_file": "", "tls": "implicit"}, "is not trusted"),
        ({"name": "other.example"}, {}, "is not trusted"),
        ({"tls": None}, {}, "STARTTLS extension not supported"),
        ({}, {"tls": "implicit"}, "Check port, tls"),
        ({}, {"ca_file": "missing.pem"}, "cannot read missing.pem"),
    ],
    ids=["untrusted", "untrusted implicit", "other name", "stripped", "wrong mode", "no ca file"],
)
def test_nothing_is_sent_without_verified_tls(folder, start, server, smtp, said):
    server = start(**server)
    outcome = mail(folder, server, **SIGN_IN, **smtp)
    assert (outcome.code, statuses(outcome)) == (1, {"ops": "queued"})
    assert said in detail(outcome)
    assert (server.logins, server.envelopes) == ([], [])


@pytest.mark.parametrize("tls", [None, "offered"])
def test_this_machines_own_server_needs_no_certificate(folder, start, tls):
    assert mail(folder, start(tls), ca_file="").code == 0


def test_a_mail_waits_for_the_login_to_be_corrected(folder, start):
    server, wrong = start(login=LOGIN), made_up()
    outcome = mail(folder, server, title="First", user=LOGIN[0], password=wrong)
    assert statuses(outcome) == {"ops": "queued"}
    assert "535" in detail(outcome) and wrong not in outcome.everything
    assert mail(folder, server, title="Second", **SIGN_IN).code == 0
    assert [message["Subject"] for message in server.messages] == ["First", "Second"]


def test_only_those_put_off_are_tried_again_and_those_refused_are_named(folder, start):
    server = start()
    server.answers = {BO: ["451 4.7.1 Greylisted"], CY: ["550 5.1.1 No such user"] * 2}
    outcome = mail(folder, server, to=[ANA, BO, CY])
    assert (outcome.code, statuses(outcome)) == (1, {"ops": "failed"})
    assert f"refused {CY} (550 5.1.1 No such user)." in detail(outcome)
    assert [envelope.rcpt_tos for envelope in server.envelopes] == [[ANA], [BO]]
    assert len({message["Message-ID"] for message in server.messages}) == 1


def test_a_dead_mailbox_holds_up_nobody_and_its_corrected_address_gets_what_it_missed(folder, start):
    server = start()
    server.answers = {CY: ["550 5.1.1 No such user"] * 9}
    assert [mail(folder, server, to=[ANA, CY], title=title).code for title in "12"] == [1, 1]
    assert mail(folder, server, to=[ANA, BO], title="3").code == 0
    got = [
        (message["Subject"], *envelope.rcpt_tos)
        for message, envelope in zip(server.messages, server.envelopes, strict=True)
    ]
    assert got == [("1", ANA), ("2", ANA), ("1", BO), ("2", BO), ("3", ANA, BO)]


def test_a_mail_that_the_server_took_without_a_word_gets_one_marked_copy(folder, start):
    server = start()

    async def take_and_hang_up(smtp, session, envelope):
        server.envelopes.append(envelope)
        smtp.transport.abort()
        return "250 OK"

    server.handle_DATA = take_and_hang_up
    for title in "12":
        assert mail(folder, server, title=title).code == 1
    assert [message["Subject"] for message in server.messages] == ["1", "Possibly a repeat: 1", "2"]


@pytest.mark.parametrize(
    ("answers", "status"),
    [({BO: ["421 Closing"]}, "sent"), ({"DATA": ["451 Later"]}, "sent"), ({"DATA": ["554 Spam"]}, "failed")],
)
def test_an_answer_about_the_whole_mail_counts_for_everyone(folder, start, answers, status):
    server = start()
    server.answers = answers
    assert statuses(mail(folder, server, to=[ANA, BO, CY])) == {"ops": status}
    assert [envelope.rcpt_tos for envelope in server.envelopes] == [[ANA, BO, CY]] * (status == "sent")


def test_a_mail_that_is_too_large_does_not_block_the_queue(folder, start):
    assert statuses(mail(folder, start(data_size_limit=500))) == {"ops": "failed"}


@pytest.mark.parametrize(("rows", "name"), [(44_000, "report.txt"), (170_000, "report.zip")])
def test_a_long_report_is_attached_whole_to_a_mail_that_postfix_takes(folder, start, rows, name):
    table = "| Mount | Used | Free |\n|---|---|---|\n" + "\n".join(f"| /盘/{row} | 5% | 7 |" for row in range(rows))
    server = start(data_size_limit=10_240_000)
    assert statuses(mail(folder, server, table)) == {"ops": "sent"}
    [message] = server.messages
    [attached] = message.iter_attachments()
    data = attached.get_payload(decode=True)
    text = (ZipFile(BytesIO(data)).read("report.txt") if name == "report.zip" else data).decode()
    assert attached.get_filename() == name and table in text
    for kind in ("plain", "html"):
        shown = message.get_body([kind]).get_content()
        assert "/盘/1000" in shown and "/盘/9000" not in shown and shown.count("All of it is attached") == 2


def test_a_dry_run_shows_the_mail(folder, start):
    server = start()
    shown = mail(folder, server, "磁盘", "--dry-run").everything
    assert f"To: {ANA}" in shown and "Subject: Nightly" in shown and server.envelopes == []


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.skipif(not shutil.which("mailpit"), reason="needs mailpit, from conda-forge")
def test_mailpit_reads_the_mail(folder, tmp_path):
    authority, smtp, web = trustme.CA(), free_port(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    (tmp_path / "logins").write_text(":".join(LOGIN))
    command = (
        f"mailpit --disable-version-check --smtp-disable-rdns -l 127.0.0.1:{web} -s 127.0.0.1:{smtp} -d mail.db"
        " --smtp-tls-cert server.pem --smtp-tls-key server.pem --smtp-require-starttls --smtp-auth-file logins"
    )
    configure(folder, {"host": "127.0.0.1", "port": smtp, "ca_file": str(tmp_path / "ca.pem"), **SIGN_IN})
    title = "Größe: 磁盘已满 🔥 " * 6 + "end"
    with subprocess.Popen(command.split(), cwd=tmp_path, env=folder.env) as server:
        try:
            wait_until(lambda: is_listening(smtp) and is_listening(web))
            assert send(folder, "**磁盘** full", "--to", f'email="Müller, Jörg" <{ANA}>,{BO}', title=title).code == 0
            with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{web}/api/v1/message/latest") as answer:
                message = json.load(answer)
        finally:
            server.kill()
    assert message["Subject"] == title
    assert message["To"] == [{"Name": "Müller, Jörg", "Address": ANA}, {"Name": "", "Address": BO}]
    assert "磁盘 full" in message["Text"] and "<strong>磁盘</strong>" in message["HTML"]


def test_where_password_login_is_off_the_password_is_not_blamed(folder, start):
    server = start(login=LOGIN)
    server.takes_passwords = False
    outcome = mail(folder, server, **SIGN_IN)
    assert (outcome.code, outcome.json["deliveries"][0]["status"]) == (1, "queued")
    assert "relay" in outcome.err and "Check user" not in outcome.err

"""Email, with a text part and an HTML part. Of a long report they hold the start, and all of it is attached."""

import re
from collections.abc import Iterable
from email import message_from_string, policy
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime

import msgspec

from reach_ci.core.deadline import Deadline
from reach_ci.core.markup import one_line
from reach_ci.core.records import fingerprint
from reach_ci.delivery.channels import Copy
from reach_ci.delivery.channels.smtp import Envelope, send_mail
from reach_ci.delivery.letter import Letter
from reach_ci.delivery.target import Target

# As HTML with a style in each tag, a table is over ten times as long.
LONGEST_SHOWN = 50_000
# In base64, well within the 10 MB that Postfix takes by default.
_LARGEST_UNPACKED = 4_000_000
_ATTACHED = "report.txt"
_IS_CUT = "**This is only the start of a long report. All of it is attached.**"

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
# Stricter than `parseaddr`, which reads "a@x; b@y" as one address and drops the other.
_MAILBOX = re.compile(
    rf'(?:(?:"(?P<quoted>[^"]*)" *|(?P<name>[^"<>@]*))(?P<angle><))?'
    rf"(?P<user>{_ATOM}(?:\.{_ATOM})*)@(?P<domain>[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*)(?(angle)>)"
)


def _header_text(text: str) -> str:
    """An encoded word would otherwise be decoded, line breaks and all."""
    return one_line(" ".join(text.split())).replace("=?", "= ?")[:250]


def _address(text: str) -> Address:
    found = _MAILBOX.fullmatch(text.strip())
    if not found or one_line(text) != text:
        raise ValueError(f'"{one_line(text)}" is no mail address; write name@example.com, with commas between several')
    return Address(_header_text(found["quoted"] or found["name"] or ""), found["user"], found["domain"])


def _address_list(addresses: Iterable[Address]) -> str:
    """One to a line. Where the library folds such a header, it may encode a comma or drop a name's quotes."""
    return ",\n ".join(
        str(each) if each.display_name.isascii() else f"{Header(each.display_name).encode()}\n <{each.addr_spec}>"
        for each in addresses
    )


def _attach(message: EmailMessage, text: str) -> None:
    data = text.encode()
    if len(data) <= _LARGEST_UNPACKED:
        message.add_attachment(data, "text", "plain", filename=_ATTACHED, params={"charset": "utf-8"})
        return
    from io import BytesIO
    from zipfile import ZIP_DEFLATED, ZipFile

    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr(_ATTACHED, data)
    message.add_attachment(packed.getvalue(), "application", "zip", filename="report.zip")


class _Email:
    rates = ()

    def check(self, target: Target) -> None:
        if not (target.smtp and target.smtp.host):
            raise ValueError("it needs a mail server; set host, and usually user, password and from, under smtp")
        if not target.recipients:
            raise ValueError("it needs recipients; list them under to")
        if not (target.smtp.sender or "@" in target.smtp.user):
            raise ValueError("it needs a sender; set from under smtp")
        for address in (*target.recipients, target.smtp.sender or target.smtp.user):
            _address(address)

    def compose(self, letter: Letter, target: Target) -> list[str]:
        from reach_ci.delivery.chat.blocks import parsed_blocks
        from reach_ci.delivery.chat.dialect import PLAIN
        from reach_ci.delivery.chat.escapes import as_it_is
        from reach_ci.delivery.chat.split import messages
        from reach_ci.formats.html import page
        from reach_ci.formats.safe_markdown import inert_parser, start_of

        assert target.smtp
        sender = _address(target.smtp.sender or target.smtp.user)
        recipients = {address.addr_spec: address for address in map(_address, target.recipients)}
        shown = start_of(markdown := letter.markdown, LONGEST_SHOWN)
        # The notice is parsed apart, as the cut may leave a fence open. Gmail hides the end of a long mail.
        parser = inert_parser()
        notice = parser.parse(_IS_CUT) if shown != markdown else []
        tokens = [*notice, *parser.parse(shown), *notice]
        # Seven bits and short lines pass every server.
        message = EmailMessage(policy.SMTP.clone(cte_type="7bit", refold_source="none"))
        message.set_raw("From", _address_list([sender]))
        message.set_raw("To", _address_list(recipients.values()))
        message["Subject"] = _header_text(letter.title)
        message["Date"] = format_datetime(letter.time)
        # A resumed run writes a second mail, which Gmail would drop if it had the first one's id.
        message["Message-ID"] = f"<{letter.result.run_id}.{fingerprint(target.address, markdown)}@{sender.domain}>"
        message["Auto-Submitted"] = "auto-generated"
        plain = PLAIN._replace(measure=len, silence=as_it_is, escape_code=as_it_is, fence=("", ""))
        message.set_content("".join(messages(parsed_blocks(tokens), plain, plain.limit)), cte="quoted-printable")
        message.add_alternative(page(letter.title, tokens), subtype="html", cte="quoted-printable")
        if notice:
            _attach(message, markdown)
        envelope = Envelope(sender.addr_spec, list(recipients), message.as_string(), reached=[])
        return [msgspec.json.encode(envelope).decode()]

    def preview(self, part: str) -> str:
        message = message_from_string(msgspec.json.decode(part, type=Envelope).message, policy=policy.default)
        text = next(each.get_content() for each in message.walk() if each.get_content_type() == "text/plain")
        return f"To: {message['To']}\nSubject: {message['Subject']}\n\n{text}"

    def send(self, part: str, target: Target, deadline: Deadline, copy: Copy) -> None:
        """The target says who is to get it, since an address may have been corrected while it waited."""
        server, envelope = target.smtp, msgspec.json.decode(part, type=Envelope)
        assert server
        everyone = list(dict.fromkeys(_address(each).addr_spec for each in target.recipients))
        reached = envelope.reached
        if reached is None:
            reached = [each for each in everyone if each not in envelope.recipients]
        if left := [each for each in everyone if each not in reached]:
            sender = _address(server.sender or server.user).addr_spec
            send_mail(Envelope(sender, left, envelope.message, reached=reached), server, deadline, copy)


CHANNEL = _Email()

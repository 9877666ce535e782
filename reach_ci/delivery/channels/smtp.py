"""Hand one message to a mail server, and tell each recipient's fate."""

import os
import re
import smtplib
import ssl
import threading
from base64 import b64encode
from contextlib import closing, suppress

import msgspec
from msgspec import Struct

from reach_ci.config.schema import SmtpSection
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.delivery.channels import REPEAT, Copy, Refused, Unconfirmed

_IMPLICIT_TLS_PORT = 465
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_NO_PASSWORD_LOGIN = (
    ". Microsoft 365 has turned password login off, so no password will do. Have an admin turn it on again,"
    " or send through a relay, with no user or password under smtp"
)
_LOGGED_IN, _LOGIN_NEEDED, _TOO_LARGE = 235, 530, 552


class Envelope(Struct, frozen=True):
    """A stored format. `recipients` are those still to reach. Schema 2 did not note those `reached`."""

    sender: str
    recipients: list[str]
    message: str
    reached: list[str] | None = None


def send_mail(envelope: Envelope, server: SmtpSection, deadline: Deadline, copy: Copy) -> None:
    is_out = threading.Event()
    try:
        turned_down = deadline.wait_for(lambda: _transmit(envelope, copy, server, deadline, is_out))
    except ToolError as error:
        if is_out.is_set():
            raise Unconfirmed(str(error)) from None
        raise
    if not turned_down:
        return
    said = {address: f"{address} ({code} {_text(words)})" for address, (code, words) in turned_down.items()}
    later = [address for address, (code, _) in turned_down.items() if code < 500 or code == _LOGIN_NEEDED]
    refusals = ", ".join(said[address] for address in said if address not in later)
    reached = [*(envelope.reached or ()), *(each for each in envelope.recipients if each not in turned_down)]
    rest = (
        msgspec.json.encode(Envelope(envelope.sender, list(said), envelope.message, reached)).decode()
        if reached
        else None
    )
    if later:
        also = f", and refused {refusals}" if refusals else ""
        raise ToolError(
            f"{server.host} put off {', '.join(map(said.__getitem__, later))}{also}", retryable=True, partial=rest
        )
    raise Refused(f"{server.host} refused {refusals}. Check those addresses; any others got the mail", partial=rest)


def _text(words: bytes | str) -> str:
    return words.decode(errors="replace") if isinstance(words, bytes) else words


def _transmit(
    envelope: Envelope, copy: Copy, server: SmtpSection, deadline: Deadline, is_out: threading.Event
) -> dict[str, tuple[int, bytes]]:
    """A fault in the settings is not final: the message is kept until they are corrected.

    `is_out` is set while the server has the message and has not answered.
    """
    message = envelope.message
    if copy.is_repeat:
        message = re.sub("(?m)^Subject:", f"Subject: {REPEAT}", message, count=1)
    try:
        with closing(_connect(server, deadline)) as connection:
            _secure_and_log_in(connection, server)
            deadline.check()  # The caller may have given up, and be about to send again.
            hand_over = connection.data

            def watched(text: bytes) -> tuple[int, bytes]:
                deadline.check()
                copy.going_out()
                is_out.set()
                return hand_over(text)

            connection.data = watched  # type: ignore[method-assign,assignment]
            turned_down = connection.sendmail(envelope.sender, envelope.recipients, message.encode())
            with suppress(OSError):
                connection.putcmd("quit")
            return turned_down
    except smtplib.SMTPRecipientsRefused as error:
        # After a 421 the server hangs up, and nobody has been sent anything.
        return dict.fromkeys(envelope.recipients, (421, b"not tried")) | error.recipients
    except smtplib.SMTPResponseException as error:
        is_out.clear()
        said = f"{server.host} answered {error.smtp_code} {_text(error.smtp_error)}"
        # A server that announces a size limit applies it to the sender's command.
        if error.smtp_code == _TOO_LARGE or (isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500):
            raise Refused(said) from None
        cure = ". Check user, password, from and tls under smtp" if error.smtp_code >= 500 else ""
        cure = _NO_PASSWORD_LOGIN if "5.7.30" in said.split() else cure
        raise ToolError(said + cure, retryable=error.smtp_code < 500) from None
    except ssl.SSLCertVerificationError as error:
        raise ToolError(
            f"the certificate of {server.host} is not trusted ({error.verify_message}). Set smtp.ca_file"
        ) from None
    except (OSError, UnicodeError) as error:
        is_mismatch = isinstance(error, smtplib.SMTPException | ssl.SSLError | UnicodeError)
        if is_mismatch and not isinstance(error, smtplib.SMTPServerDisconnected | ssl.SSLEOFError):
            cure = "Check port, tls, user and password under smtp"
            raise ToolError(f"cannot talk to {server.host} ({error}). {cure}") from None
        raise ToolError(
            f"no answer from {server.host} ({error}). Check host, port and tls under smtp", retryable=True
        ) from None


def _tls_context(server: SmtpSection) -> ssl.SSLContext:
    """Without one, smtplib accepts any certificate."""
    context = ssl.create_default_context()
    if server.ca_file:
        try:
            context.load_verify_locations(os.path.expanduser(server.ca_file))
        except OSError as error:
            raise ToolError(f"cannot read {server.ca_file} ({error.strerror}). Check smtp.ca_file") from None
    return context


def _is_implicit(server: SmtpSection) -> bool:
    return server.tls == "implicit" or (server.tls is None and server.port == _IMPLICIT_TLS_PORT)


def _connect(server: SmtpSection, deadline: Deadline) -> smtplib.SMTP:
    timeout = max(deadline.remaining - 1, 1)
    if _is_implicit(server):
        return smtplib.SMTP_SSL(
            server.host, server.port or _IMPLICIT_TLS_PORT, timeout=timeout, context=_tls_context(server)
        )
    is_plain = server.tls == "none" or server.host in _THIS_MACHINE
    return smtplib.SMTP(server.host, server.port or (25 if is_plain else 587), timeout=timeout)


def _secure_and_log_in(connection: smtplib.SMTP, server: SmtpSection) -> None:
    connection.ehlo_or_helo_if_needed()
    # This machine's own server usually has a self-signed certificate, and the mail crosses no network to reach it.
    # Elsewhere, a missing STARTTLS may have been stripped on the way, so it is an error.
    is_local = server.tls is None and server.host in _THIS_MACHINE and not (server.user or server.ca_file)
    if not (_is_implicit(server) or server.tls == "none" or is_local):
        connection.starttls(context=_tls_context(server))
    if server.user:
        _log_in(connection, server)


def _log_in(connection: smtplib.SMTP, server: SmtpSection) -> None:
    if (server.user + server.password).isascii():
        connection.login(server.user, server.password)
        return
    # smtplib can send only ASCII, though AUTH PLAIN is defined in UTF-8.
    connection.ehlo_or_helo_if_needed()
    login = f"\0{server.user}\0{server.password}".encode(errors="surrogateescape")
    code, words = connection.docmd("AUTH", f"PLAIN {b64encode(login).decode()}")
    if code != _LOGGED_IN:
        raise smtplib.SMTPAuthenticationError(code, words)

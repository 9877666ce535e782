"""Hand one message to a mail server, and tell each recipient's fate."""

import smtplib
import ssl
from contextlib import closing, suppress

import msgspec
from msgspec import Struct

from reach_ci.config.schema import SmtpSection
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.delivery.channels import Refused

_IMPLICIT_TLS_PORT = 465
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_LOGIN_NEEDED = 530


class Envelope(Struct, frozen=True):
    """A stored format. `recipients` are those still to reach, and `refusals` tell of those who never will be."""

    sender: str
    recipients: list[str]
    message: str
    refusals: list[str] = []


def send_mail(envelope: Envelope, server: SmtpSection, deadline: Deadline) -> None:
    turned_down = _transmit(envelope, server, deadline)
    said = {address: f"{address} ({code} {_text(words)})" for address, (code, words) in turned_down.items()}
    later = [address for address, (code, _) in turned_down.items() if code < 500 or code == _LOGIN_NEEDED]
    refusals = envelope.refusals + [said[address] for address in said if address not in later]
    if later:
        rest = msgspec.json.encode(Envelope(envelope.sender, later, envelope.message, refusals)).decode()
        also = f", and refused {', '.join(refusals)}" if refusals else ""
        raise ToolError(
            f"{server.host} put off {', '.join(map(said.__getitem__, later))}{also}", retryable=True, partial=rest
        )
    if refusals:
        raise Refused(f"{server.host} refused {', '.join(refusals)}. Check those addresses; any others got the mail")


def _text(words: bytes | str) -> str:
    return words.decode(errors="replace") if isinstance(words, bytes) else words


def _transmit(envelope: Envelope, server: SmtpSection, deadline: Deadline) -> dict[str, tuple[int, bytes]]:
    """A fault in the settings is not final: the message is kept until they are corrected."""
    try:
        with closing(_connect(server, deadline)) as connection:
            _secure_and_log_in(connection, server)
            deadline.check()  # The caller may have given up, and be about to send again.
            turned_down = connection.sendmail(envelope.sender, envelope.recipients, envelope.message.encode())
            with suppress(OSError):
                connection.putcmd("quit")
            return turned_down
    except smtplib.SMTPRecipientsRefused as error:
        # After a 421 the server hangs up, and nobody has been sent anything.
        return dict.fromkeys(envelope.recipients, (421, b"not tried")) | error.recipients
    except smtplib.SMTPResponseException as error:
        said = f"{server.host} answered {error.smtp_code} {_text(error.smtp_error)}"
        if isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500:
            raise Refused(said) from None
        cure = ". Check user, password and from under smtp" if error.smtp_code >= 500 else ""
        raise ToolError(said + cure, retryable=error.smtp_code < 500) from None
    except ssl.SSLCertVerificationError as error:
        raise ToolError(
            f"the certificate of {server.host} is not trusted ({error.verify_message}). Set smtp.ca_file"
        ) from None
    except (smtplib.SMTPNotSupportedError, ssl.SSLError, UnicodeError) as error:
        raise ToolError(
            f"cannot talk to {server.host} ({error}). Check port, tls, user and password under smtp"
        ) from None
    except OSError as error:
        raise ToolError(
            f"no answer from {server.host} ({error}). Check host, port and tls under smtp", retryable=True
        ) from None


def _tls_context(server: SmtpSection) -> ssl.SSLContext:
    """Without one, smtplib accepts any certificate."""
    context = ssl.create_default_context()
    if server.ca_file:
        context.load_verify_locations(server.ca_file)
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
    # Elsewhere, a missing STARTTLS may have been stripped on the way, so it is an error.
    may_be_plain = server.tls is None and server.host in _THIS_MACHINE and not server.user
    if not _is_implicit(server) and server.tls != "none" and (connection.has_extn("starttls") or not may_be_plain):
        connection.starttls(context=_tls_context(server))
    if server.user:
        connection.login(server.user, server.password)

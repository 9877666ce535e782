"""A real SMTP server, aiosmtpd, on loopback, with certificates from a throwaway CA."""

import asyncio
import ssl
import threading
from email import message_from_bytes, policy

import trustme
from aiosmtpd.smtp import SMTP, AuthResult


class MailServer:
    """`tls` is "starttls", "offered", "implicit" or None. `answers` has, for an address or "DATA", replies to give."""

    def __init__(self, ca_file, tls="starttls", login=None, name="127.0.0.1", **options):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(ca_file)
        self._context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(self._context)
        self._tls, self._login, self._options = tls, login, options
        self.takes_passwords = True
        self.ca_file, self.answers, self.envelopes, self.logins, self.encrypted = str(ca_file), {}, [], [], []

    @property
    def messages(self):
        return [message_from_bytes(envelope.content, policy=policy.default) for envelope in self.envelopes]

    def _session(self):
        return SMTP(
            self,
            hostname="mail.test",
            tls_context=self._context if self._tls in ("starttls", "offered") else None,
            require_starttls=self._tls == "starttls",
            authenticator=self._authenticate,
            auth_require_tls=self._tls == "starttls",
            **self._options,
        )

    def _authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        if not self.takes_passwords:  # As Microsoft 365 answers.
            refusal = "550 5.7.30 Basic authentication is not supported for Client Submission."
            return AuthResult(success=False, handled=False, message=refusal)
        return AuthResult(success=self.logins[-1] == self._login, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self._login and not session.authenticated:
            return "530 5.7.0 Authentication required"
        if self.answers.get(address):
            return self.answers[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.answers.get("DATA"):
            return self.answers["DATA"].pop(0)
        self.envelopes.append(envelope)
        self.encrypted.append(server.transport.get_extra_info("ssl_object") is not None)
        return "250 OK"

    def __enter__(self):
        listening = threading.Event()

        async def serve():
            self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
            context = self._context if self._tls == "implicit" else None
            listener = await self._loop.create_server(self._session, "127.0.0.1", 0, ssl=context)
            self.port = listener.sockets[0].getsockname()[1]
            listening.set()
            await self._stop.wait()
            listener.close()

        self._thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
        self._thread.start()
        assert listening.wait(20)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

"""A checked destination."""

import re
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from reach_ci.config.schema import SmtpSection
from reach_ci.config.settings import mask_key
from reach_ci.core.records import Severity, fingerprint
from reach_ci.redaction.redactor import Redactor

_SHORTEST_TOKEN = 16


class Target(Struct, frozen=True, kw_only=True):
    """All that is needed to send. A stored format, kept with an unsent message. `label` is no secret.

    `origin` is the settings file that names it, if one does.
    """

    label: str
    kind: str
    url: str = ""
    secret: str = ""
    keyword: str = ""
    chat_id: str = ""
    recipients: tuple[str, ...] = ()
    smtp: SmtpSection | None = None
    origin: str = ""
    min_severity: Severity = "info"

    @property
    def address(self) -> str:
        """Who gets the message. It stays the same when a password or a mail server is corrected."""
        return fingerprint(self.kind, self.url, self.chat_id, *sorted(self.recipients))

    def require_web_address(self) -> None:
        if not is_web_address(self.url):
            raise ValueError("it needs a url that starts with https://")

    def hide_from(self, redactor: Redactor) -> None:
        """An error page may echo just the token in a webhook's URL."""
        redactor.add([self.url, self.secret])
        mask_key(self.smtp.password if self.smtp else "", redactor)
        user, _, rest = re.sub(r"^\w+://([^/?@]*@)?[^/?]*", r"\1 ", self.url).partition(" ")
        mask_key(unquote(user.partition(":")[2].removesuffix("@")), redactor)
        pieces = [unquote(piece) for piece in re.split("[/?&=:@]", user + rest)]
        redactor.add([piece for piece in pieces if len(piece) >= _SHORTEST_TOKEN and not piece.isalpha()])


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False

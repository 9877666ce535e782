"""From what follows `--to` to a checked destination."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, cast
from urllib.parse import unquote, urlsplit

from msgspec import Struct, structs

from reach_ci.config.environment import expand
from reach_ci.config.schema import DestinationSection, SmtpSection
from reach_ci.config.settings import Settings, mask_key
from reach_ci.core.errors import UsageError
from reach_ci.core.records import fingerprint
from reach_ci.core.redaction import Redactor
from reach_ci.core.text import closest, suggest
from reach_ci.delivery import CHANNELS, MR_DESTINATIONS

if TYPE_CHECKING:
    from reach_ci.delivery.channels import Channel

_SHORTEST_TOKEN = 16
# Commas part addresses, except inside a quoted name.
_RECIPIENT = r'(?:"[^"]*"|[^,])+'


class Target(Struct, frozen=True, kw_only=True):
    """All that is needed to send. A stored format, kept with an unsent message. `label` is no secret."""

    label: str
    kind: str
    url: str = ""
    secret: str = ""
    keyword: str = ""
    chat_id: str = ""
    recipients: tuple[str, ...] = ()
    smtp: SmtpSection | None = None

    @property
    def address(self) -> str:
        """Who gets the message. It stays the same when a password or a mail server is corrected."""
        return fingerprint(self.kind, self.url, self.chat_id, *sorted(self.recipients))

    @property
    def channel(self) -> "Channel":
        return cast("Channel", import_module(CHANNELS[self.kind]).CHANNEL)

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


def resolve_targets(names: Sequence[str], settings: Settings, redactor: Redactor) -> list[Target]:
    targets = [_resolve(name.strip(), settings, redactor) for name in names]
    return list({target.address: target for target in targets}.values())


def _resolve(name: str, settings: Settings, redactor: Redactor) -> Target:
    if unread := settings.destinations.get(name):
        section = unread.read(DestinationSection)
        try:
            return _checked(name, section, settings, redactor)
        except ValueError as error:
            raise unread.fault(str(error)) from None
    kind, equals, given = name.partition("=")
    if "/" in kind:  # It may be a secret, so it is not repeated.
        raise UsageError(f"--to needs the kind before a URL, as in slack=URL; choose from {', '.join(CHANNELS)}")
    if not equals:
        if "@" in kind:
            raise UsageError(f"--to needs the kind before an address; write email={kind}")
        raise UsageError(f'there is no destination "{kind}" in the settings; {_cure(kind, settings)}')
    value = expand_argument(given, f"--to {kind}", settings)
    is_email = kind.lower() == "email"
    section = DestinationSection(type=kind, to=value) if is_email else DestinationSection(type=kind, url=value)
    try:
        return _checked(f"email={value}" if is_email else kind.lower(), section, settings, redactor)
    except ValueError as error:
        raise UsageError(f"--to {kind}: {error}") from None


def _cure(name: str, settings: Settings) -> str:
    if name in CHANNELS:
        return f"write {name}=..."
    if match := closest(name, [*settings.destinations, *MR_DESTINATIONS]):
        return f'did you mean "{match}"?'
    return (
        suggest(name, settings.destinations)
        if settings.destinations
        else "add it under destinations, or write KIND=URL"
    )


def expand_argument(text: str, option: str, settings: Settings) -> str:
    """`${NAME}` keeps a secret URL off the command line, where every user of the machine could read it."""

    def missing(name: str) -> str:
        raise UsageError(f"{option}: ${{{name}}} is not set; set it in the environment or in .env")

    return expand(text, settings.environment.get, missing).strip()


def _checked(label: str, section: DestinationSection, settings: Settings, redactor: Redactor) -> Target:
    kind = {"lark": "feishu"}.get(section.type.lower(), section.type.lower())
    listed = [section.to] if isinstance(section.to, str) else section.to
    found = (each.strip() for text in listed for each in re.findall(_RECIPIENT, text))
    recipients = tuple(dict.fromkeys(filter(None, found)))
    shared = {name: getattr(section, name).strip() for name in ("url", "secret", "keyword", "chat_id")}
    target = Target(label=label, kind=kind, recipients=recipients, **shared)
    if kind == "email" and settings.smtp:
        target = structs.replace(target, smtp=settings.smtp.read(SmtpSection))
    target.hide_from(redactor)
    if not kind:
        raise ValueError(f"it needs a type; choose from {', '.join(CHANNELS)}")
    if kind not in CHANNELS:
        raise ValueError(f'the type "{section.type}" is unknown; {suggest(kind, CHANNELS)}')
    target.channel.check(target)
    return target


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False

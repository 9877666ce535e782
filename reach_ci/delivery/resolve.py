"""From what follows `--to` to a checked destination."""

import os
import re
from collections.abc import Sequence

from msgspec import structs

from reach_ci.config.schema import DestinationSection, SmtpSection
from reach_ci.config.settings import Settings
from reach_ci.core.errors import UsageError
from reach_ci.core.records import rank
from reach_ci.core.text import closest, suggest
from reach_ci.delivery import CHANNELS, MR_DESTINATIONS
from reach_ci.delivery.target import Target
from reach_ci.redaction.redactor import Redactor

# Commas part addresses, except inside a quoted name.
_RECIPIENT = r'(?:"[^"]*"|[^,])+'


def resolve_targets(names: Sequence[str], settings: Settings, redactor: Redactor) -> list[Target]:
    targets = [_resolve(name.strip(), settings, redactor) for name in names]
    # Of two names for one address, the one that hears more counts.
    eager_last = sorted(targets, key=lambda target: -rank(target.min_severity))
    by_address = {target.address: target for target in eager_last}
    return [by_address[address] for address in dict.fromkeys(target.address for target in targets)]


def _resolve(name: str, settings: Settings, redactor: Redactor) -> Target:
    if unread := settings.destinations.get(name):
        section = unread.read(DestinationSection)
        try:
            return structs.replace(
                _checked(name, section, settings, redactor), origin=os.path.realpath(unread.document.name)
            )
        except ValueError as error:
            raise unread.fault(str(error)) from None
    kind, equals, given = name.partition("=")
    if "/" in kind:  # It may be a secret, so it is not repeated.
        raise UsageError(f"--to needs the kind before a URL, as in slack=URL; choose from {', '.join(CHANNELS)}")
    if not equals:
        if "@" in kind:
            raise UsageError(f"--to needs the kind before an address; write email={kind}")
        raise UsageError(f'there is no destination "{kind}" in the settings; {_cure(kind, settings)}')
    value = settings.environment.expand_argument(given, f"--to {kind}").strip()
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


def _checked(label: str, section: DestinationSection, settings: Settings, redactor: Redactor) -> Target:
    kind = {"lark": "feishu"}.get(section.type.lower(), section.type.lower())
    listed = [section.to] if isinstance(section.to, str) else section.to
    found = (each.strip() for text in listed for each in re.findall(_RECIPIENT, text))
    recipients = tuple(dict.fromkeys(filter(None, found)))
    shared = {name: getattr(section, name).strip() for name in ("url", "secret", "keyword", "chat_id")}
    target = Target(label=label, kind=kind, recipients=recipients, min_severity=section.min_severity, **shared)
    if kind == "email" and settings.smtp:
        target = structs.replace(target, smtp=settings.smtp.read(SmtpSection))
    target.hide_from(redactor)
    if not kind:
        raise ValueError(f"it needs a type; choose from {', '.join(CHANNELS)}")
    if kind not in CHANNELS:
        raise ValueError(f'the type "{section.type}" is unknown; {suggest(kind, CHANNELS)}')
    from reach_ci.delivery.channels import channel_of

    channel_of(target).check(target)
    return target

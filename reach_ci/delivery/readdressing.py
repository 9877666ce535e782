"""A destination's new URL takes over the messages that wait for its old one."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from reach_ci.config.settings import Settings
from reach_ci.core.errors import UsageError
from reach_ci.core.stored_json import from_json, to_json
from reach_ci.delivery.resolve import resolve_targets
from reach_ci.delivery.target import Target
from reach_ci.redaction.redactor import Redactor
from reach_ci.store import outbox
from reach_ci.store.database import Store


def readdress(store: Store, job: str, own: Mapping[str, Target], settings: Settings, redactor: Redactor) -> None:
    """Those of the job go by audience. Another job's go by name, if from this host and this very settings file."""

    @cache
    def as_it_is_now(stored: str) -> Target | None:
        with suppress(UsageError, ValueError):
            old = from_json(stored, Target)
            if old.origin and old.label in settings.destinations:
                return next(
                    (new for new in resolve_targets([old.label], settings, redactor) if new.origin == old.origin), None
                )
        return None

    local = outbox.waiting_from(store, settings.environment.host)
    for message in outbox.waiting(store):
        target = own.get(message.audience) if message.job == job else None
        target = target or (as_it_is_now(message.target) if message.id in local else None)
        stored = to_json(target) if message.target else ""
        if target and (target.address, stored) != (message.address, message.target):
            outbox.readdress(store, message, target.address, stored)

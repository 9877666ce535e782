"""From a letter and its destination to what the outbox keeps."""

from reach_ci.core.records import fingerprint
from reach_ci.core.stored_json import to_json
from reach_ci.delivery.channels import channel_of
from reach_ci.delivery.letter import Letter
from reach_ci.delivery.target import Target
from reach_ci.store.outbox import Contents


def form_of(target: Target) -> str:
    """All of a destination that goes into a message's parts."""
    return fingerprint(target.kind, target.keyword)


def packed(letter: Letter, target: Target) -> Contents:
    return Contents(channel_of(target).compose(letter, target), to_json(letter), form_of(target))

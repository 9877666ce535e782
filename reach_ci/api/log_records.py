"""A run's messages as log records. Each carries the run's `request_id`."""

import logging

from reach_ci.core.events import Event, Listener, Message, StepEvent
from reach_ci.core.markup import visible

LOGGER = logging.getLogger("reach_ci")
LOGGER.addHandler(logging.NullHandler())


def to_log(request_id: str) -> Listener:
    def listener(event: Event) -> None:
        if isinstance(event, StepEvent) and event.result:
            event = Message("INFO", f"Step {event.name}: {event.result.status}")
        if isinstance(event, Message):
            LOGGER.log(getattr(logging, event.level), "%s", visible(event.text), extra={"request_id": request_id})

    return listener

"""A run's way to say things, masked."""

from reach_ci.core.events import Listener, Message, Say
from reach_ci.core.text import clip
from reach_ci.redaction.redactor import Redactor


def speaker(redactor: Redactor, listener: Listener) -> Say:
    return lambda level, text: listener(Message(level, clip(redactor.text(text), 4000)))

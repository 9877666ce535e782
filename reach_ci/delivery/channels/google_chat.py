"""Google Chat's webhooks."""

from reach_ci.delivery.channels.chat_service import ChatService
from reach_ci.delivery.chat.dialect import Dialect
from reach_ci.delivery.chat.escapes import without_backticks, without_markers, without_tags

CHANNEL = ChatService(
    # There are no entities, so angle brackets are broken, or swapped for a look-alike where they would end a link.
    Dialect(
        limit=4000,
        escape=lambda text: without_tags(without_markers(text)),
        escape_code=lambda text: without_tags(without_backticks(text)),
        escape_label=lambda text: text.replace(">", "\uff1e"),
        bold="*{}*",
        italic="_{}_",
        link="<{url}|{}>",
    ),
    lambda text, target: (target.url, {"text": text}),
    rates=((1, 1.1),),
)

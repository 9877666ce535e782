"""Mattermost's incoming webhooks."""

from reach_ci.core.markup import escape_markdown
from reach_ci.delivery.channels.chat_service import ChatService
from reach_ci.delivery.channels.posting import expect_ok
from reach_ci.delivery.chat.dialect import NO_BREAK_SPACE, Dialect

CHANNEL = ChatService(
    Dialect(limit=16_000, escape=escape_markdown, indent=NO_BREAK_SPACE),
    lambda text, target: (target.url, {"text": text}),
    rates=((5, 1),),
    judge=expect_ok,
)

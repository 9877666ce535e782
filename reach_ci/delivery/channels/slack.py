"""Slack's incoming webhooks, in mrkdwn."""

from functools import partial
from html import escape

from reach_ci.delivery.channels.chat_service import ChatService
from reach_ci.delivery.channels.posting import expect_ok
from reach_ci.delivery.chat.dialect import Dialect
from reach_ci.delivery.chat.escapes import without_backticks, without_markers

_escape = partial(escape, quote=False)

CHANNEL = ChatService(
    Dialect(
        limit=4000,
        escape=lambda text: _escape(without_markers(text)),
        escape_code=lambda text: _escape(without_backticks(text)),
        escape_url=_escape,
        bold="*{}*",
        italic="_{}_",
        link="<{url}|{}>",
    ),
    lambda text, target: (target.url, {"text": text, "unfurl_links": False, "unfurl_media": False}),
    rates=((1, 1.1),),
    judge=expect_ok,
)

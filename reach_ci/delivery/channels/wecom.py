"""WeCom's group robots."""

from reach_ci.delivery.channels.chat_service import ChatService
from reach_ci.delivery.channels.posting import expect_zero
from reach_ci.delivery.chat.dialect import NO_BREAK_SPACE, Dialect, utf8_bytes
from reach_ci.delivery.chat.escapes import without_backticks, without_brackets, without_markdown, without_tags

_BUSY, _TOO_FAST = -1, (45009, 45033)

CHANNEL = ChatService(
    Dialect(
        4096,
        utf8_bytes,
        escape=without_markdown,
        escape_code=lambda text: without_tags(without_backticks(text)),
        escape_label=without_brackets,
        italic="{}",
        fence=None,
        indent=NO_BREAK_SPACE,
    ),
    lambda text, target: (target.url, {"msgtype": "markdown", "markdown": {"content": text}}),
    rates=((20, 61),),
    judge=expect_zero("errcode", temporary=[_BUSY, *_TOO_FAST]),
)

"""WeCom's group robots."""

from reach_ci.delivery.channels.chat_service import ChatService, expect_zero
from reach_ci.delivery.chat.dialect import Dialect, utf8_bytes, without_backticks, without_links

_BUSY, _TOO_FAST = -1, 45009


def _escape(text: str) -> str:
    return without_links(without_backticks(text))


CHANNEL = ChatService(
    Dialect(4096, utf8_bytes, escape=_escape, escape_code=_escape, italic="{}", fence=None),
    lambda text, target: (target.url, {"msgtype": "markdown", "markdown": {"content": text}}),
    rates=((20, 61),),
    judge=expect_zero("errcode", temporary=[_BUSY, _TOO_FAST]),
)

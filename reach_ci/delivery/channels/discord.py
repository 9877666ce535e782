"""Discord's webhooks."""

from typing import Any

from reach_ci.core.markup import escape_markdown
from reach_ci.delivery.channels.chat_service import ChatService
from reach_ci.delivery.channels.posting import with_query
from reach_ci.delivery.chat.dialect import Dialect
from reach_ci.delivery.target import Target

_SUPPRESS_EMBEDS = 4


def _request(text: str, target: Target) -> tuple[str, Any]:
    # Without wait, Discord answers 204 even for a message that it lost.
    url = (
        target.url.replace("wait=false", "wait=true") if "wait=" in target.url else with_query(target.url, "wait=true")
    )
    return url, {"content": text, "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}


CHANNEL = ChatService(Dialect(limit=2000, escape=escape_markdown), _request, rates=((5, 2.1), (30, 61)))

"""Microsoft Teams, through a Workflows webhook. Its 202 says only that the flow took the card."""

from typing import Any

from reach_ci.core.markup import escape_markdown
from reach_ci.delivery.channels.chat_service import ChatService
from reach_ci.delivery.chat.dialect import NO_BREAK_SPACE, Dialect, json_bytes
from reach_ci.delivery.target import Target


def _request(text: str, target: Target) -> tuple[str, Any]:
    card = {
        "type": "AdaptiveCard",
        "version": "1.4",
        "msteams": {"width": "Full"},
        "body": [{"type": "TextBlock", "text": text, "wrap": True}],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return target.url, {"type": "message", "attachments": [attachment]}


# The documented 28 KB has been measured as 21.
_DIALECT = Dialect(
    19_000,
    json_bytes,
    escape=escape_markdown,
    italic="_{}_",
    code="{}",
    fence=None,
    newline="\n\n",
    indent=NO_BREAK_SPACE,
)

CHANNEL = ChatService(_DIALECT, _request, rates=((3, 1.1),))

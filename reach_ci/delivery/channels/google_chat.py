"""Google Chat's webhooks."""

from reach_ci.delivery.channels.chat_service import ChatService
from reach_ci.delivery.chat.dialect import BREAK, Dialect, without_backticks


def _escape(text: str) -> str:
    """There are no entities, so angle brackets are broken or swapped for look-alikes."""
    return without_backticks(text).replace("<", f"<{BREAK}").replace(">", "\uff1e")


CHANNEL = ChatService(
    Dialect(limit=4000, escape=_escape, bold="*{}*", italic="_{}_", link="<{url}|{}>"),
    lambda text, target: (target.url, {"text": text}),
    rates=((1, 1.1),),
)

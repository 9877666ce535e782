"""Telegram's Bot API, in its HTML mode."""

from functools import partial
from html import escape
from typing import Any
from urllib.parse import parse_qsl

from reach_ci.delivery.channels.chat_service import ChatService
from reach_ci.delivery.channels.posting import expect_ok
from reach_ci.delivery.chat.dialect import Dialect
from reach_ci.delivery.target import Target


def _request(text: str, target: Target) -> tuple[str, Any]:
    bot, _, query = target.url.partition("?")
    fields = dict(parse_qsl(query)) | ({"chat_id": target.chat_id} if target.chat_id else {})
    if "chat_id" not in fields:
        raise ValueError("it needs a chat; end the url with ?chat_id=ID, or set chat_id")
    fields |= {"text": text, "parse_mode": "HTML"}
    url = f"{bot.rstrip('/').removesuffix('/sendMessage')}/sendMessage"
    return url, {**fields, "link_preview_options": {"is_disabled": True}}


_escape = partial(escape, quote=False)
_DIALECT = Dialect(
    limit=4096,
    escape=_escape,
    escape_code=_escape,
    escape_url=_escape,
    bold="<b>{}</b>",
    italic="<i>{}</i>",
    code="<code>{}</code>",
    link='<a href="{url}">{}</a>',
    fence=("<pre>", "</pre>"),
)

CHANNEL = ChatService(_DIALECT, _request, rates=((1, 1.1), (20, 61)), judge=expect_ok)

"""DingTalk's group robots."""

import hmac
import time
from base64 import b64encode
from typing import Any
from urllib.parse import urlencode

from reach_ci.delivery.channels.chat_service import ChatService
from reach_ci.delivery.channels.posting import expect_zero, with_query
from reach_ci.delivery.chat.dialect import NO_BREAK_SPACE, Dialect, json_bytes
from reach_ci.delivery.chat.escapes import without_brackets, without_markdown
from reach_ci.delivery.target import Target

_BUSY, _TOO_FAST = -1, (130101, 410100, 660026)


def _request(text: str, target: Target) -> tuple[str, Any]:
    url = target.url
    if target.secret:
        now = str(int(time.time() * 1000))
        signature = hmac.digest(target.secret.encode(), f"{now}\n{target.secret}".encode(), "sha256")
        url = with_query(url, urlencode({"timestamp": now, "sign": b64encode(signature)}))
    title = text.partition("\n")[0].replace("*", "")[:60] or "Report"
    return url, {"msgtype": "markdown", "markdown": {"title": title, "text": text}, "at": {"isAtAll": False}}


CHANNEL = ChatService(
    Dialect(
        19_000,
        json_bytes,
        escape=without_markdown,
        escape_label=without_brackets,
        code="{}",
        fence=None,
        newline="\n\n",
        indent=NO_BREAK_SPACE,
    ),
    _request,
    rates=((20, 61),),  # Past this, the robot is blocked for ten minutes.
    judge=expect_zero("errcode", temporary=[_BUSY, *_TOO_FAST]),
    signs=True,
)

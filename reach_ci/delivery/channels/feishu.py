"""Feishu's and Lark's custom bots, in plain text."""

import hmac
import time
from base64 import b64encode
from typing import Any

from reach_ci.delivery.channels.chat_service import ChatService
from reach_ci.delivery.channels.posting import expect_zero
from reach_ci.delivery.chat.dialect import PLAIN, json_bytes
from reach_ci.delivery.target import Target

_THROTTLED = 11232


def _request(text: str, target: Target) -> tuple[str, Any]:
    payload: dict[str, Any] = {"msg_type": "text", "content": {"text": text}}
    if target.secret:
        now = str(int(time.time()))
        # The secret goes in the key, and the message is empty.
        signature = hmac.digest(f"{now}\n{target.secret}".encode(), b"", "sha256")
        payload |= {"timestamp": now, "sign": b64encode(signature).decode()}
    return target.url, payload


CHANNEL = ChatService(
    PLAIN._replace(limit=19_500, measure=json_bytes),
    _request,
    rates=((5, 1.1), (100, 61)),
    judge=expect_zero("code", "StatusCode", temporary=[_THROTTLED]),
    signs=True,
)

"""What chat services share: a report is split into parts, and each is posted."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from reach_ci.core.deadline import Deadline
from reach_ci.delivery.channels import REPEAT, Copy
from reach_ci.delivery.channels.posting import post
from reach_ci.delivery.letter import Letter
from reach_ci.delivery.target import Target

if TYPE_CHECKING:
    from reach_ci.core.http import HttpAnswer
    from reach_ci.delivery.chat.dialect import Dialect

_KEYWORD_LIMIT = 50


class ChatService(NamedTuple):
    """`request` gives the URL and the JSON for one text; `judge` raises if a 2xx is no success."""

    dialect: "Dialect"
    request: Callable[[str, Target], tuple[str, Any]]
    rates: tuple[tuple[int, float], ...]
    judge: Callable[["HttpAnswer"], None] | None = None
    signs: bool = False

    def check(self, target: Target) -> None:
        target.require_web_address()
        if target.secret and not self.signs:
            raise ValueError(f"{target.kind} signs nothing; remove the secret, since the url is one")
        if target.keyword and not self.signs:  # The services that sign are those that can ask for a keyword.
            raise ValueError(f"{target.kind} asks for no keyword; remove it")
        if len(target.keyword) > _KEYWORD_LIMIT:
            raise ValueError(f"the keyword is longer than the limit of {_KEYWORD_LIMIT} characters")
        self.request("", target)

    def compose(self, letter: Letter, target: Target) -> list[str]:
        from reach_ci.delivery.chat.split import split

        return split(
            letter.markdown,
            self.dialect,
            on_each=target.keyword,
            room_for=f"{REPEAT}\n\n",
            if_cut=letter.where_the_rest_is,
        )

    def preview(self, part: str) -> str:
        return part

    def send(self, part: str, target: Target, deadline: Deadline, copy: Copy) -> None:
        url, payload = self.request(f"{REPEAT}\n\n{part}" if copy.is_repeat else part, target)
        answer = post(url, json.dumps(payload, ensure_ascii=False).encode(), deadline, copy.going_out)
        if self.judge:
            self.judge(answer)

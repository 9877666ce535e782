"""Any other service, through Apprise. It gets plain text, in which mentions are already broken."""

import logging
from typing import Any

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import TimedOut, ToolError
from reach_ci.delivery.channels import REPEAT, Copy, Unconfirmed
from reach_ci.delivery.chat.dialect import PLAIN, utf8_bytes
from reach_ci.delivery.chat.split import split
from reach_ci.delivery.letter import Letter
from reach_ci.delivery.target import Target

_LONGEST = 30_000
_SHORTEST = 120


def _notifier(target: Target) -> Any:
    try:
        import apprise
    except ImportError:
        raise ValueError("it needs Apprise; install reach-ci with its extra, as in pip install '.[apprise]'") from None
    logging.getLogger("apprise").disabled = True  # Its messages repeat the URL.
    notifier = apprise.Apprise.instantiate(target.url)
    if notifier is None:
        raise ValueError("Apprise does not know this URL; check it against Apprise's list of services")
    return notifier


class _Apprise:
    rates = ((1, 1.1),)

    def check(self, target: Target) -> None:
        _notifier(target)

    def compose(self, letter: Letter, target: Target) -> list[str]:
        # Split here, not by Apprise, so that the outbox knows which parts are sent. Some of its limits are bytes.
        limit = max(min(_notifier(target).body_maxlen or _LONGEST, _LONGEST), _SHORTEST)
        dialect = PLAIN._replace(limit=limit, measure=utf8_bytes)
        return split(
            letter.markdown, dialect, on_each=target.keyword, room_for=f"{REPEAT}\n", if_cut=letter.where_the_rest_is
        )

    def preview(self, part: str) -> str:
        return part

    def send(self, part: str, target: Target, deadline: Deadline, copy: Copy) -> None:
        try:
            notifier = _notifier(target)
        except ValueError as error:
            raise ToolError(str(error)) from None
        import apprise

        body = f"{REPEAT}\n{part}" if copy.is_repeat else part
        copy.going_out()
        try:
            was_sent = deadline.wait_for(lambda: apprise.Apprise(notifier).notify(body=body, body_format="text"))
        except TimedOut as error:
            raise Unconfirmed(str(error)) from None
        if not was_sent:
            raise ToolError("Apprise could not send it; try the URL with `apprise -vv` to see why", retryable=True)


CHANNEL = _Apprise()

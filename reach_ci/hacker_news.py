"""The builtin `hn.top`: Hacker News's top stories, less those that this job has already sent."""

import html
import re
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
from msgspec import Struct

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.parallel import parallel_map
from reach_ci.core.retry import retry
from reach_ci.core.text import clip

T = TypeVar("T")

COUNT_LIMIT = 100

_AT_ONCE = 32
_REQUEST_SECONDS = 10
_REMEMBERED = 3000
_COMMENTS = 3


class _Item(Struct):
    """Only the id is ever certain."""

    id: int
    type: str | None = None
    title: str | None = None
    url: str | None = None
    text: str | None = None
    score: int | None = None
    descendants: int | None = None
    kids: list[int] | None = None
    dead: bool | None = None
    deleted: bool | None = None


def _plain(markup: str | None) -> str:
    # A title such as "Why Vec<T> grows" may come unescaped, and only these tags are Hacker News's own.
    text = re.sub(r"</?(?:b|i|code|pre)>|<a\s[^<>]*>|</a>", "", re.sub("</?p>", " ", markup or ""))
    return " ".join(html.unescape(text).split())


class _Api:
    def __init__(self, url: str, context: Context) -> None:
        self._url = url.rstrip("/")
        self._deadline = context.deadline
        self.problems: list[str] = []

    def get(self, path: str, kind: type[T], retries: int = 2) -> T:
        from reach_ci.core import http

        def attempt() -> T:
            answer = http.send("GET", f"{self._url}/{path}.json", self._deadline.within(_REQUEST_SECONDS), headers={})
            if answer.status != 200:
                said = f"{http.host_of(self._url)} answered {answer.status} for {path}"
                raise ToolError(
                    said, retryable=http.is_temporary(answer.status), retry_after=http.retry_after(answer.headers)
                )
            try:
                return msgspec.json.decode(answer.body, type=kind, strict=False)
            except msgspec.DecodeError as error:
                raise ToolError(f"{path} is not as Hacker News gives it ({error}); api_url must end in /v0") from None

        return retry(attempt, self._deadline, retries=retries)

    def live_items(self, ids: list[int], *, needed: bool) -> list[_Item | None]:
        def fetch(item_id: int) -> _Item | None:
            try:
                item: _Item | None = self.get(f"item/{item_id}", _Item | None, 2 * needed)  # type: ignore[arg-type]
            except ToolError as error:
                self.problems += [str(error)] * needed
                return None
            return None if item is None or item.dead or item.deleted else item

        return parallel_map(fetch, ids, _AT_ONCE)


def top_stories(
    context: Context, *, api_url: str, count: int = 5, comments: bool = False, repeat: bool = False
) -> list[dict[str, Any]]:
    if not 1 <= count <= COUNT_LIMIT:
        raise ToolError(f"count must be from 1 to {COUNT_LIMIT}")
    api = _Api(api_url, context)
    sent = context.checkpoints.recall(list[int]) or []
    known = set() if repeat else set(sent)
    waiting = list(enumerate(dict.fromkeys(api.get("topstories", list[int])), 1))
    fresh: list[tuple[int, _Item]] = []
    places = count
    while places and waiting and len(api.problems) < count:
        batch, waiting = waiting[:places], waiting[places:]
        # A story that was sent keeps its place, so an unchanged front page gives nothing new.
        unsent = [(rank, item_id) for rank, item_id in batch if item_id not in known]
        items = api.live_items([item_id for _, item_id in unsent], needed=True)
        stories = [
            (rank, item)
            for (rank, _), item in zip(unsent, items, strict=True)
            if item and _plain(item.title) and item.type != "job"
        ]
        fresh += stories
        places = len(unsent) - len(stories)
    kids = [kid for _, item in fresh for kid in (item.kids or [])[:_COMMENTS]] if comments else []
    said = {item.id: _plain(item.text) for item in api.live_items(kids, needed=False) if item}
    context.checkpoints.keep(list(dict.fromkeys([*sent, *(item.id for _, item in fresh)]))[-_REMEMBERED:])
    result = [_story(rank, item, said, context) for rank, item in fresh]
    if api.problems:
        raise ToolError(f"some stories could not be fetched: {api.problems[0]}", partial=result or None)
    return result


def _story(rank: int, item: _Item, said: dict[int, str], context: Context) -> dict[str, Any]:
    discussion = f"https://news.ycombinator.com/item?id={item.id}"
    link = (item.url or "").strip()
    return {
        "id": item.id,
        "rank": rank,
        "title": clip(context.redactor.text(_plain(item.title)), 300),
        "url": quote(link, safe="%/:?#=&+,;~@!$()'*")
        if link.lower().startswith(("http://", "https://"))
        else discussion,
        "hn_url": discussion,
        "points": item.score or 0,
        "comments": item.descendants or 0,
        "text": clip(context.redactor.text(_plain(item.text)), 1200),
        "top_comments": [clip(context.redactor.text(said[kid]), 500) for kid in item.kids or () if said.get(kid)],
    }

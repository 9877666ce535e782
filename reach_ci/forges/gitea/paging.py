"""Gitea's lists. Most have no link to their next page, some ignore paging, and each instance caps a page."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from msgspec import Struct

from reach_ci.core import http
from reach_ci.forges.rest_api import Api


class _Entry(Struct):
    id: int


class _Wrapped(Struct):
    total_count: int
    jobs: list[_Entry] | None = None
    workflow_runs: list[_Entry] | None = None


_Listing: Any = list[_Entry] | _Wrapped


class CountingApi(Api):
    def answers(self, path: str) -> Iterator[http.HttpAnswer]:
        """The total counts entries that we may not see, so a page with nothing new ends the list too."""
        seen: set[int] = set()
        for page in count(1):
            answer = self.send("GET", path, query={"limit": 50, "page": page})
            found = self.decode(answer, _Listing)
            entries = (found.jobs or found.workflow_runs) if isinstance(found, _Wrapped) else found
            total = str(found.total_count) if isinstance(found, _Wrapped) else answer.headers.get("X-Total-Count", "")
            if not (new := {entry.id for entry in entries or ()} - seen):
                return
            yield answer
            seen |= new
            if total.isdecimal() and len(seen) >= int(total):
                return

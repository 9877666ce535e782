"""GitHub's webhooks."""

import hmac
from typing import Any, ClassVar

from msgspec import Struct

from reach_ci.forges.webhook import NamedMergeRequest, WebhookCall, is_a_persons


class _Repository(Struct):
    full_name: str


class _Issue(Struct):
    number: int
    state: str = "open"
    pull_request: Any = None


class _Text(Struct):
    body: str | None = None
    content: str | None = None


class _Payload(Struct):
    action: str = ""
    repository: _Repository | None = None
    pull_request: _Issue | None = None
    issue: _Issue | None = None
    comment: _Text | None = None
    review: _Text | None = None
    changes: dict[str, Any] | None = None


class GitHubWebhooks:
    id_headers: tuple[str, ...] = ("x-github-delivery",)
    event_headers: tuple[str, ...] = ("x-github-event",)
    # By event, the actions that call for a review.
    actions: ClassVar[dict[str, tuple[str, ...]]] = {
        "pull_request": ("opened", "reopened", "synchronize", "ready_for_review", "unlabeled", "edited"),
        "issue_comment": ("created",),
        "pull_request_review_comment": ("created",),
    }

    def is_signed(self, call: WebhookCall, secret: bytes) -> bool:
        return call.has("x-hub-signature-256", b"sha256=" + hmac.new(secret, call.body, "sha256").hexdigest().encode())

    def to_review(self, call: WebhookCall) -> NamedMergeRequest | None:
        if not (actions := self.actions.get(call.first_of(self.event_headers))):
            return None
        payload = call.payload(_Payload)
        pull = payload.issue if payload.issue and payload.issue.pull_request else payload.pull_request
        if not (payload.action in actions and payload.repository and pull and pull.state == "open"):
            return None
        # A new description changes nothing, and may be our own.
        if payload.action == "edited" and not any(map((payload.changes or {}).get, ("title", "base", "ref"))):
            return None
        if (text := payload.comment or payload.review) and not is_a_persons(text.body or text.content):
            return None
        return NamedMergeRequest(payload.repository.full_name, pull.number)

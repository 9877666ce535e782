"""GitLab's webhooks."""

import hmac
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Any

from msgspec import Struct

from reach_ci.forges.webhook import NamedMergeRequest, WebhookCall, is_a_persons

_SIGNING_PREFIX = b"whsec_"
_CHANGES_THAT_COUNT = {"draft", "labels", "target_branch", "title"}


class _Kind(Struct):
    object_kind: str = ""


class _Project(Struct):
    path_with_namespace: str


class _MergeRequest(Struct):
    iid: int
    state: str = "opened"
    action: str = ""
    oldrev: str | None = None


class _MergeRequestEvent(Struct):
    project: _Project
    object_attributes: _MergeRequest
    changes: dict[str, Any] = {}


class _Note(Struct):
    note: str = ""
    action: str = "create"
    system: bool = False


class _NoteEvent(Struct):
    object_attributes: _Note
    project: _Project | None = None
    merge_request: _MergeRequest | None = None


class GitLabWebhooks:
    id_headers: tuple[str, ...] = ("webhook-id", "idempotency-key", "x-gitlab-event-uuid")

    def is_signed(self, call: WebhookCall, secret: bytes) -> bool:
        """The secret may be the hook's secret token, which is sent as it is, or its signing token."""
        if secret.startswith(_SIGNING_PREFIX):
            with suppress(ValueError):
                key = b64decode(secret.removeprefix(_SIGNING_PREFIX), validate=True)
                about = "{}.{}.".format(*(call.headers.get(f"webhook-{name}", "") for name in ("id", "timestamp")))
                expected = b"v1," + b64encode(hmac.digest(key, about.encode("latin-1") + call.body, "sha256"))
                given = call.headers.get("webhook-signature", "").encode("latin-1").split()
                if any(hmac.compare_digest(each, expected) for each in given):
                    return True
        return call.has("x-gitlab-token", secret)

    def to_review(self, call: WebhookCall) -> NamedMergeRequest | None:
        """By the payload's kind and not the header's, so that an instance's system hook serves too."""
        match call.payload(_Kind).object_kind:
            case "merge_request":
                event = call.payload(_MergeRequestEvent)
                change = event.object_attributes
                is_news = change.action == "update" and (change.oldrev or event.changes.keys() & _CHANGES_THAT_COUNT)
                if is_news or change.action in ("open", "reopen"):
                    return _if_open(event.project, change)
            case "note":
                comment = call.payload(_NoteEvent)
                note = comment.object_attributes
                if note.action == "create" and not note.system and is_a_persons(note.note):
                    return _if_open(comment.project, comment.merge_request)
        return None


def _if_open(project: _Project | None, change: _MergeRequest | None) -> NamedMergeRequest | None:
    is_open = change and change.state == "opened"
    return NamedMergeRequest(project.path_with_namespace, change.iid) if project and change and is_open else None

"""Gitea's and Forgejo's webhooks, which have GitHub's shapes and their own words."""

import hmac
from typing import ClassVar

from reach_ci.forges.github.webhook import GitHubWebhooks
from reach_ci.forges.webhook import WebhookCall

_REVIEWS = ("pull_request_comment", "pull_request_approved", "pull_request_rejected")


class GiteaWebhooks(GitHubWebhooks):
    id_headers: tuple[str, ...] = ("x-gitea-delivery", "x-forgejo-delivery")
    event_headers = ("x-gitea-event", "x-forgejo-event")
    actions: ClassVar = {
        "pull_request": ("opened", "reopened", "synchronized", "label_updated", "label_cleared", "edited"),
        "issue_comment": ("created",),  # A reply in a thread too.
        **dict.fromkeys(_REVIEWS, ("reviewed",)),
    }

    def is_signed(self, call: WebhookCall, secret: bytes) -> bool:
        signature = hmac.new(secret, call.body, "sha256").hexdigest().encode()
        return call.has("x-gitea-signature", signature) or call.has("x-forgejo-signature", signature)

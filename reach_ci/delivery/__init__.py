"""Destinations: merge requests, which are written to directly, and channels, which go through the outbox."""

MR_DESTINATIONS = ("mr", "mr=description")

# Each module holds a `channels.Channel` as CHANNEL.
CHANNELS = {
    "email": "reach_ci.delivery.channels.email",
    "webhook": "reach_ci.delivery.channels.webhook",
    "apprise": "reach_ci.delivery.channels.apprise",
    "slack": "reach_ci.delivery.channels.slack",
    "discord": "reach_ci.delivery.channels.discord",
    "teams": "reach_ci.delivery.channels.teams",
    "mattermost": "reach_ci.delivery.channels.mattermost",
    "googlechat": "reach_ci.delivery.channels.google_chat",
    "telegram": "reach_ci.delivery.channels.telegram",
    "feishu": "reach_ci.delivery.channels.feishu",
    "dingtalk": "reach_ci.delivery.channels.dingtalk",
    "wecom": "reach_ci.delivery.channels.wecom",
}

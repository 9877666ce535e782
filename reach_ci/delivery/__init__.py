"""Destinations. Each is a module with `deliver(result: RunResult, context: Context) -> Receipt`."""

DESTINATIONS = {
    "mr": "reach_ci.delivery.mr_comment",
    "mr=description": "reach_ci.delivery.mr_description",
}

"""The builtin `command.pace`: find a run that took far longer than those before it."""

from reach_ci.calls.context import Context
from reach_ci.core.records import Finding

_REMEMBERED = 20
_ENOUGH = 3
_TIMES_THE_USUAL = 3
# A job whose time varies, as with a full backup each Sunday, has been this slow before.
_TIMES_THE_LONGEST = 1.5


def judge_pace(context: Context, *, seconds: float, margin: float = 10) -> list[Finding]:
    """No run is slow that took less than `margin` seconds more than usual."""
    earlier = context.checkpoints.recall(list[float]) or []
    context.checkpoints.keep([*earlier, round(seconds, 3)][-_REMEMBERED:])
    if len(earlier) < _ENOUGH:
        return []
    usual = sorted(earlier)[len(earlier) // 2]
    longest = max(earlier)
    # A job that stays slow is not well again after one run.
    is_known = any(alert.rule == "slow" and alert.stands for alert in context.alerts.alerts)
    if seconds < max(usual * _TIMES_THE_USUAL, usual + margin, 0 if is_known else longest * _TIMES_THE_LONGEST):
        return []
    from reach_ci.core.durations import rough_duration

    title = f"slow run of {rough_duration(seconds)}, where {rough_duration(usual)} is usual"
    return [Finding(rule="slow", severity="minor", title=title, fingerprint="slow")]

"""The table of packaged tools. A builtin is a function of a `Context` and typed keyword arguments."""

from msgspec import Struct


class Packaged(Struct, frozen=True):
    """`home` is the module under `reach_ci`, and the function.

    One that `remembers` uses checkpoints: its job needs the store, and never runs twice at once. If it
    `inspects_host`, each machine that shares a store has a job of its own.
    """

    home: str
    remembers: bool = False
    inspects_host: bool = False


BUILTINS = {
    "alerts.changes": Packaged("alerts.news:tell_news", remembers=True),
    "ci.failures": Packaged("diagnose.collect:collect"),
    "ci.explain": Packaged("diagnose.explain:explain"),
    "host.measure": Packaged("host.measure:measure", remembers=True, inspects_host=True),
    "host.largest": Packaged("host.largest:largest_directories", inspects_host=True),
    "hn.top": Packaged("hacker_news:top_stories", remembers=True),
    "logs.inspect": Packaged("logs.inspect_logs:inspect_logs", remembers=True, inspects_host=True),
    "review.change": Packaged("review.change:read_change"),
    "review.checks": Packaged("review.run_checks:run_checks"),
    "review.model": Packaged("review.model_pass:ask_model"),
    "review.verify": Packaged("review.verify:verify"),
    "review.lint": Packaged("review.lint:read_lint_reports"),
    "review.recall": Packaged("merge_requests.recall:recall"),
    "review.describe": Packaged("review.describe:describe"),
    "review.summary": Packaged("review.summary:summarise"),
}

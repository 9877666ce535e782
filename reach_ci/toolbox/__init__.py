"""What the packaged recipes do. A builtin is a function of a `Context` and typed keyword arguments."""

from msgspec import Struct


class Packaged(Struct, frozen=True):
    """`home` is the module in this package, and the function.

    One that `remembers` uses checkpoints: its job needs the store, and never runs twice at once. If it
    `inspects_host`, each machine that shares a store has a job of its own.
    """

    home: str
    remembers: bool = False
    inspects_host: bool = False


BUILTINS = {
    "alerts.changes": Packaged("alerts:changes", remembers=True),
    "ci.failures": Packaged("logs.diagnose.collect:collect"),
    "ci.explain": Packaged("logs.diagnose.explain:explain"),
    "host.measure": Packaged("host.measure:measure", remembers=True, inspects_host=True),
    "host.largest": Packaged("host.largest:largest_directories", inspects_host=True),
    "hn.top": Packaged("hacker_news:top_stories", remembers=True),
    "logs.inspect": Packaged("logs.inspecting:inspect_logs", remembers=True, inspects_host=True),
    "review.change": Packaged("review.change:read_change"),
    "review.checks": Packaged("review.checking:run_checks"),
    "review.model": Packaged("review.model_pass:ask_model"),
    "review.verify": Packaged("review.verify:verify"),
    "review.lint": Packaged("review.lint:read_lint_reports"),
    "review.recall": Packaged("review.recall:recall"),
    "review.describe": Packaged("review.describe:describe"),
    "review.summary": Packaged("review.summary:summarise"),
}

"""The table of packaged tools. A builtin is a function of a `Context` and typed keyword arguments."""

from msgspec import Struct

from reach_ci.calls.traits import Traits


class Packaged(Struct, frozen=True):
    """`home` is the module under `reach_ci`, and the function."""

    home: str
    traits: Traits = Traits()


BUILTINS = {
    "alerts.changes": Packaged("alerts.rule:apply_rule", Traits(remembers=True)),
    "ci.failures": Packaged("diagnose.collect:collect", Traits(reads_ci_logs=True)),
    "ci.explain": Packaged("diagnose.explain:explain"),
    "host.measure": Packaged("host.measure:measure", Traits(remembers=True, inspects_host=True)),
    "host.check": Packaged("host.host_check:check_host", Traits(remembers=True, inspects_host=True)),
    "host.largest": Packaged("host.largest:largest_directories", Traits(inspects_host=True)),
    "hn.top": Packaged("hacker_news:top_stories", Traits(remembers=True)),
    "logs.inspect": Packaged("logs.inspect_logs:inspect_logs", Traits(remembers=True, inspects_host=True)),
    "review.change": Packaged("review.change:read_change", Traits(reads_change=True)),
    "review.checks": Packaged("review.run_checks:run_checks"),
    "review.model": Packaged("review.model_pass:ask_model"),
    "review.verify": Packaged("review.verify:verify"),
    "review.lint": Packaged("review.lint:read_lint_reports"),
    "review.recall": Packaged("merge_requests.recall:recall"),
    "review.describe": Packaged("review.describe:describe"),
    "review.summary": Packaged("review.summary:summarise"),
}

"""The table of packaged tools. A builtin is a function of a `Context` and typed keyword arguments."""

from msgspec import Struct

from reach_ci.calls.traits import Traits


class Packaged(Struct, frozen=True):
    """`home` is the module under `reach_ci`, and the function. One that `is_patient` has no time limit, and minds
    its deadline itself.
    """

    home: str
    traits: Traits = Traits()
    is_patient: bool = False


BUILTINS = {
    "alerts.changes": Packaged("alerts.rule:apply_rule", Traits(remembers=True)),
    "ci.failures": Packaged("diagnose.collect:collect", Traits(reads_ci_logs=True)),
    "ci.explain": Packaged("diagnose.explain:explain"),
    "command.run": Packaged(
        "engine.steps.command:run_command", Traits(runs_programs=True, runs_its_input=True), is_patient=True
    ),
    "command.pace": Packaged("engine.steps.command_pace:judge_pace", Traits(remembers=True)),
    "host.measure": Packaged("host.measure:measure", Traits(remembers=True, inspects_host=True)),
    "host.check": Packaged("host.host_check:check_host", Traits(remembers=True, inspects_host=True)),
    "host.largest": Packaged("host.largest:largest_directories", Traits(inspects_host=True)),
    "hn.top": Packaged("hacker_news:top_stories", Traits(remembers=True)),
    "logs.inspect": Packaged("logs.inspect_logs:inspect_logs", Traits(remembers=True, inspects_host=True)),
    "review.change": Packaged("review.change:read_change", Traits(reads_change=True)),
    "review.checks": Packaged("review.run_checks:run_checks"),
    "review.model": Packaged("review.model_pass:ask_model"),
    "review.verify": Packaged("review.verify:verify"),
    "review.answer": Packaged("review.answer:answer"),
    "review.lint": Packaged("review.lint:read_lint_reports"),
    "review.recall": Packaged("merge_requests.recall:recall"),
    "review.describe": Packaged("review.describe:describe"),
    "review.summary": Packaged("review.summary:summarise"),
}

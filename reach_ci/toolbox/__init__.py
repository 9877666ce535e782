"""What the packaged recipes do. A builtin is a function of a `Context` and typed keyword arguments."""

BUILTINS = {
    "alerts.changes": "reach_ci.toolbox.alerts:changes",
    "ci.failures": "reach_ci.toolbox.logs.diagnose.collect:collect",
    "ci.explain": "reach_ci.toolbox.logs.diagnose.explain:explain",
    "host.measure": "reach_ci.toolbox.host.measure:measure",
    "host.largest": "reach_ci.toolbox.host.largest:largest_directories",
    "hn.top": "reach_ci.toolbox.hacker_news:top_stories",
    "logs.inspect": "reach_ci.toolbox.logs.inspecting:inspect_logs",
    "review.change": "reach_ci.toolbox.review.change:read_change",
    "review.checks": "reach_ci.toolbox.review.checking:run_checks",
    "review.model": "reach_ci.toolbox.review.model_pass:ask_model",
    "review.verify": "reach_ci.toolbox.review.verify:verify",
    "review.lint": "reach_ci.toolbox.review.lint:read_lint_reports",
    "review.recall": "reach_ci.toolbox.review.recall:recall",
    "review.describe": "reach_ci.toolbox.review.describe:describe",
    "review.summary": "reach_ci.toolbox.review.summary:summarise",
}

# These use checkpoints. A job that calls one needs the store, and never runs twice at once.
REMEMBERING = frozenset({"alerts.changes", "host.measure", "hn.top", "logs.inspect"})

"""What the packaged recipes do. A builtin is a function of a `Context` and typed keyword arguments."""

BUILTINS = {
    "review.change": "reach_ci.toolbox.review.change:read_change",
    "review.checks": "reach_ci.toolbox.review.checking:run_checks",
    "review.model": "reach_ci.toolbox.review.model_pass:ask_model",
    "review.lint": "reach_ci.toolbox.review.lint:read_lint_reports",
    "review.recall": "reach_ci.toolbox.review.recall:recall",
    "review.describe": "reach_ci.toolbox.review.describe:describe",
    "review.summary": "reach_ci.toolbox.review.summary:summarise",
}

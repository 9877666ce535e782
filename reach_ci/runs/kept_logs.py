"""Save what a run's commands printed. That waits for its end, when the redactor knows all its secrets."""

from reach_ci.calls.context import Context
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.redaction.secret_names import is_secret_name
from reach_ci.runs.job_store import JobStore
from reach_ci.runs.saved_steps import future_secrets
from reach_ci.store import command_logs
from reach_ci.store.command_logs import CommandLog
from reach_ci.store.database import Store

_WITHHELD = "[not kept, since this step's output is used as a secret]\n"


def keep_logs(recipe: Recipe, context: Context, job_store: JobStore, status: str) -> None:
    logs, secret = {}, _giving_a_secret(recipe)
    for number, step in enumerate(recipe.steps, 1):
        if (transcript := context.transcripts.get(step.name)) and transcript.size:
            text = _WITHHELD if number in secret else context.redactor.text(transcript.text)
            logs[number] = CommandLog(step.name, text, transcript.size)

    def write(store: Store) -> None:
        for number, log in logs.items():
            command_logs.put(store, context.run_id, number, log)
        command_logs.drop_oldest(store, job_store.job.id, recipe.name, status)

    if logs:
        job_store.write(write)


def _giving_a_secret(recipe: Recipe) -> set[int]:
    """The redactor learns of one only if the step that uses it starts, and then not of what a filter took away."""
    used_as_secrets = future_secrets(recipe)
    return {
        number
        for number, step in enumerate(recipe.steps, 1)
        if (step.output_key and (is_secret_name(step.output_key) or step.output_key in used_as_secrets))
        or any(map(_giving_a_secret, step.sub_recipes))
    }

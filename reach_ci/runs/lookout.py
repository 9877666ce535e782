"""Tell the destinations of jobs that did not run. Every other run, the scheduler and the server do this."""

from reach_ci.alerts.overdue import jobs_with_news
from reach_ci.config.environment import Environment
from reach_ci.config.settings import default_settings
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import UsageError
from reach_ci.core.events import Say
from reach_ci.core.stored_json import from_json
from reach_ci.delivery.target import Target
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.notice import tell_job
from reach_ci.store import contacts
from reach_ci.store.database import Store
from reach_ci.store.sealing import KEY_VARIABLE, unseal

_SECONDS = 120


def tell_of_overdue(
    store: Store, environment: Environment, redactor: Redactor, say: Say, deadline: Deadline
) -> list[str]:
    """Gives what went wrong. Of a job with no destination it tells through `say`."""
    problems, settings = [], default_settings(environment)
    for job in jobs_with_news(store):
        contact = contacts.find(store, job.id)
        try:
            targets = from_json(unseal(contact.sealed, job.id, store), dict[str, Target]) if contact else {}
        except UsageError:
            cure = f"give all that share the store the same {KEY_VARIABLE}"
            problems.append(f"{job.name} is overdue, and its destinations are encrypted under another key; {cure}")
            continue
        for target in targets.values():
            target.hide_from(redactor)
        receipts = tell_job(
            job, None, targets, settings, redactor, say, store, deadline.within(_SECONDS), is_ours=False
        )
        problems += [
            f"{each.to} was not told that {job.name} is overdue: {each.detail}"
            for each in receipts
            if each.status in ("failed", "queued")
        ]
    return problems

"""What a forked process does for the scheduler beside runs: it sends what no run is left to send."""

import os
from contextlib import suppress

from reach_ci.config.settings import load_settings
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import UsageError
from reach_ci.core.events import Say, say_nothing
from reach_ci.delivery.courier import Courier
from reach_ci.delivery.readdressing import readdress
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.herald import note_visits
from reach_ci.runs.lookout import tell_of_overdue
from reach_ci.runs.monitor import Monitor
from reach_ci.runs.notice import tell
from reach_ci.runs.trusted_settings import trusted_settings
from reach_ci.scheduler.launcher_protocol import Alarm, Chore, Drain
from reach_ci.store.opening import lasting_store


def do(chore: Chore, redactor: Redactor, deadline: Deadline, say: Say) -> list[str]:
    """What went wrong."""
    if isinstance(chore, Alarm):
        Monitor(chore.url, redactor, say, chore.ended.id).ping("/fail", chore.ended.detail)
        return []
    if isinstance(chore, Drain):
        project, environment = trusted_settings(say_nothing)
        store = lasting_store(environment)
        with suppress(UsageError):  # The addresses that are stored then stay.
            readdress(
                store, "", {}, load_settings(project, environment, chore.settings_file, redactor, say_nothing), redactor
            )
        courier = Courier(store, redactor, deadline, say)
        courier.drain()
        note_visits(store, courier)
        return tell_of_overdue(store, environment, redactor, say, deadline)
    os.chdir(chore.folder)
    receipts = tell(chore.request, chore.alert, redactor, say, queue=chore.queue, deadline=deadline)
    return [f"{each.to}: {each.detail}" for each in receipts if each.status in ("failed", "queued")]

"""A timetable that is refused with nobody watching must not silence the schedules that are at fault."""

from contextlib import chdir, closing, suppress

from msgspec import structs

from reach_ci.alerts.raising import broken_off
from reach_ci.core.errors import ReachError
from reach_ci.core.events import Say, say_nothing
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.monitor import Monitor
from reach_ci.runs.notice import tell, warn_of_the_untold
from reach_ci.runs.request import new_run_id
from reach_ci.scheduler import claims
from reach_ci.scheduler.runners import request_of
from reach_ci.scheduler.tick_store import TickStore
from reach_ci.scheduler.timetable import UnfitSchedules


def tell_of_unfit(refusal: UnfitSchedules, redactor: Redactor, say: Say, *, is_due: bool) -> None:
    """A schedule that `is_due` also gets a failed tick."""
    # The caller has the refusal to report.
    with suppress(ReachError, OSError), closing(TickStore(refusal.settings.environment, say_nothing, "")) as ticks:
        for schedule, error in refusal.unfit:
            store, why, run_id = ticks.current, redactor.text(str(error)), new_run_id()
            if is_due:
                with suppress(ReachError):
                    claims.fail_now(store, schedule, run_id, why)
            alert = structs.replace(broken_off("cannot-start", why), run=run_id)
            request, queue = request_of(store, schedule), schedule.queue if store.is_shared else None
            with chdir(schedule.folder):
                warn_of_the_untold(tell(request, alert, redactor, say, queue=queue), say)
            if request.ping:
                Monitor(request.ping, redactor, say, run_id).ping("/fail", why)

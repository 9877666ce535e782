"""The alert of a store that cannot be written, from the move to the spare until the move back."""

from contextlib import closing

from reach_ci.alerts import sources
from reach_ci.core.alert_records import Alert
from reach_ci.core.records import fingerprint
from reach_ci.store import spare
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError
from reach_ci.store.jobs import Job

# The store's own alerts belong to this job.
STORE_JOB = Job(id=fingerprint("the store"), name="store", is_named=True, is_watched=True)


def note_unwritable(other: Store, host: str, error: StoreError) -> None:
    from reach_ci.alerts.keeping import raise_alert

    title = "the store cannot be written"
    alert = Alert(source=sources.STORE, key="", rule="store", title=title, severity="critical", detail=str(error))
    raise_alert(other, STORE_JOB._replace(host=host), alert)


def hand_back(store: Store) -> bool:
    """Whether the spare store is left with nothing. Raises if the real one still cannot be written."""
    if store.is_in_memory or not (other := spare.existing(store.label)):
        return True
    with closing(other):
        if other.query("SELECT 1 FROM job LIMIT 1"):
            from reach_ci.store import moving

            moving.hand_back(store, other, last=STORE_JOB.id)
        if is_empty := not other.query("SELECT 1 FROM job LIMIT 1"):
            from reach_ci.alerts.keeping import keep_only

            keep_only(store, sources.STORE, [])
        return is_empty

"""Leave word of a job's destinations, for whoever finds that it has not run."""

import os
from collections.abc import Sequence

from reach_ci.config.environment import Environment
from reach_ci.core.stored_json import to_json
from reach_ci.delivery.target import Target
from reach_ci.forges.table import ci_forge
from reach_ci.runs.job import audiences_of, by_audience
from reach_ci.store import contacts
from reach_ci.store.database import Store


def leave_contact(store: Store, job: str, targets: Sequence[Target], environment: Environment) -> None:
    # A CI job's folder goes into a cache that others can read, key and all.
    if targets and not (ci_forge(os.environ) and not store.is_shared):
        by_key = by_audience(targets)
        contacts.put(store, job, audiences_of(by_key), to_json(by_key), environment)
    else:
        contacts.drop(store, job)

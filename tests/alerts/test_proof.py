"""A quick share of the histories in `proof/`."""

import json
import shlex
import sys
from pathlib import Path

from tests.store.support import with_own_mounts


def test_whatever_stands_is_heard_and_nothing_is_said_twice(folder):
    root = shlex.quote(str(Path(__file__).parents[2]))
    # What is wrong goes to standard error, and so into the failure.
    play = f'PYTHONPATH={root} {shlex.quote(sys.executable)} -m tests.alerts.proof "$HOME" 80'
    totals = json.loads(with_own_mounts(folder, play))
    assert (totals["histories"], totals["broken"]) == (80, 0)
    assert all(totals[each] for each in ("kills", "runs on a full disk", "new URLs", "clock jumps", "marked copies"))

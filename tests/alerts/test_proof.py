"""A quick share of the histories in `proof/`."""

import json
import shlex
import sys
from pathlib import Path

from tests.store.support import with_own_mounts


def play(folder, *arguments):
    """What is wrong goes to standard error, and so into the failure."""
    root, python = shlex.quote(str(Path(__file__).parents[2])), shlex.quote(sys.executable)
    script = f'PYTHONPATH={root} {python} -m tests.alerts.proof "$HOME" {shlex.join(arguments)}'
    return json.loads(with_own_mounts(folder, script))


def test_an_old_message_that_was_sent_from_the_spare_store_is_not_sent_again(folder):
    totals = play(folder, "1", "--first-seed=5280")
    assert (totals["runs"], totals["broken"], totals["excused"]) == (6, 0, 0)


def test_whatever_stands_is_heard_and_nothing_is_said_twice(folder):
    totals = play(folder, "80")
    assert (totals["histories"], totals["broken"]) == (80, 0)
    assert all(totals[each] for each in ("kills", "runs on a full disk", "new URLs", "clock jumps", "marked copies"))

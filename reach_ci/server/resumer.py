"""The process in which a run that the dashboard resumes goes on. Its request may hold secrets, so it is no argument."""

import math
import os
import signal
import sys

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import explain
from reach_ci.core.stored_json import from_json
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.past import opened
from reach_ci.runs.run import run
from reach_ci.server.own_work import Resumption


def main() -> None:
    request, folder, timeout = from_json(sys.stdin.read(), Resumption)
    redactor = Redactor()
    deadline = Deadline(timeout or math.inf, setting="the schedule's timeout or the server's --timeout")
    signal.signal(signal.SIGTERM, lambda *_: deadline.cancel("SIGTERM"))
    try:
        with opened() as store:  # The server's, whatever the settings of the run's folder say.
            os.chdir(folder)
            run(request, redactor, deadline, lambda event: None, store)
    except Exception as error:
        sys.exit(redactor.text(explain(error)))


if __name__ == "__main__":
    main()

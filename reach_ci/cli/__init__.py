"""The `agent-reach` command. Commands import what they need when they run, so `--help` stays quick."""

import atexit
import gc
import os
import sys


def main() -> None:
    statuses: list[int] = []
    atexit.register(_skip_teardown, statuses)  # As the first, it is called last, when threads and handlers are done.
    try:
        run_command()
    except SystemExit as end:
        statuses += [end.code] if isinstance(end.code, int) else []
        raise


def run_command() -> None:
    """Ends with `SystemExit`."""
    # Start-up is mostly imports, whose objects all stay alive; collecting them is wasted time.
    gc.set_threshold(200_000)
    _open_missing_streams()
    from reach_ci.cli.root import agent_reach

    agent_reach(prog_name="agent-reach")


def _skip_teardown(statuses: list[int]) -> None:
    """Taking every module apart costs a twentieth of a short run, and the system frees it all at once."""
    for status in statuses:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def _open_missing_streams() -> None:
    """After `2>&-`, the next file to be opened would take that number, and with it all that is meant for the log."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115

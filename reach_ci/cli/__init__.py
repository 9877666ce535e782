"""The `agent-reach` command. Commands import what they need when they run, so `--help` stays quick."""

import gc
import os
import sys


def main() -> None:
    # Start-up is mostly imports, whose objects all stay alive; collecting them is wasted time, at exit too.
    gc.set_threshold(200_000)
    _open_missing_streams()
    from reach_ci.cli.root import agent_reach

    try:
        agent_reach(prog_name="agent-reach")
    finally:
        gc.freeze()


def _open_missing_streams() -> None:
    """After `2>&-`, the next file to be opened would take that number, and with it all that is meant for the log."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115

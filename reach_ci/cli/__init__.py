"""The `agent-reach` command. Commands import what they need when they run, so `--help` stays quick."""

import gc


def main() -> None:
    # Start-up is mostly imports, whose objects all stay alive; collecting them is wasted time, at exit too.
    gc.set_threshold(200_000)
    from reach_ci.cli.root import agent_reach

    try:
        agent_reach(prog_name="agent-reach")
    finally:
        gc.freeze()

"""The machine's disks, memory and load, for an agent."""

from reach_ci.agent.tool import Tool
from reach_ci.agent.tools.disk_tree import DiskTree
from reach_ci.calls.context import Context


def check_disks(context: Context) -> str:
    """How full this machine's disks and memory are, and its load."""
    from reach_ci.host.measure import CHECKS, measure

    # Only the state is shown, so no threshold counts.
    host = measure(
        context, paths=[], checks=list(CHECKS), warn=100, critical=100, memory_warn=100, load_warn=100, forecast_days=0
    )
    return "\n".join([f"Host {host['host']}", host["state"], *(finding.title for finding in host["findings"])])


def tools(tree: DiskTree) -> list[Tool]:
    return [Tool(func=check_disks, read_only=True)]

"""Hand a finished run to each destination."""

from collections.abc import Sequence
from importlib import import_module

from reach_ci.core.errors import ReachError
from reach_ci.core.records import Receipt, RunResult
from reach_ci.delivery import DESTINATIONS
from reach_ci.tools.context import Context


def deliver_all(result: RunResult, destinations: Sequence[str], context: Context) -> list[Receipt]:
    """One failure holds up no other destination."""
    receipts = []
    for name in destinations:
        try:
            context.deadline.check()
            receipt: Receipt = import_module(DESTINATIONS[name]).deliver(result, context)
            context.say("INFO", receipt.detail)
        except (ReachError, OSError) as error:
            receipt = Receipt(name, "failed", str(error))
        receipts.append(receipt)
    return receipts

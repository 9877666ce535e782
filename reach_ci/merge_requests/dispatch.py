"""Hand a finished run to the parts of its merge request."""

from collections.abc import Sequence
from importlib import import_module

from reach_ci.calls.context import Context
from reach_ci.core.errors import ReachError
from reach_ci.core.records import Receipt, RunResult

# Each is a module with `deliver(result: RunResult, context: Context) -> Receipt`.
_WRITERS = {
    "mr": "reach_ci.merge_requests.comment",
    "mr=description": "reach_ci.merge_requests.description",
}


def deliver_to_mr(result: RunResult, destinations: Sequence[str], context: Context) -> list[Receipt]:
    """One failure holds up no other destination."""
    receipts = []
    for name in destinations:
        try:
            context.deadline.check()
            receipt: Receipt = import_module(_WRITERS[name]).deliver(result, context)
        except (ReachError, OSError) as error:
            receipt = Receipt(name, "failed", str(error))
        receipts.append(receipt)
    return receipts

"""After an upgrade that parses some lines differently, learn the templates that old lines now have."""

from msgspec import structs

from reach_ci.logs.event_counts import EventCounts
from reach_ci.logs.memory import PARSING, Memory, remember, restore
from reach_ci.logs.mining.grouper import Grouper
from reach_ci.logs.novelty import Ignored, Judged, judge, learnt
from reach_ci.logs.parsing.levels import is_error
from reach_ci.logs.reading.already_read import already_read
from reach_ci.logs.reading.listings import Listings
from reach_ci.redaction.redactor import Redactor

_BYTES_OF_ALL_LOGS = 16 * 1024 * 1024


def relearnt(memory: Memory, encoding: str, redactor: Redactor) -> Memory:
    """An error that was overlooked before has never been told, so it stays news."""
    if memory.parsing == PARSING or not (memory.cursor and memory.cursor.logs):
        return memory
    table, counts = restore(memory.clusters), EventCounts(Memory(clusters=memory.clusters), memory.time)
    grouper, size = Grouper(table, redactor), _BYTES_OF_ALL_LOGS // len(memory.cursor.logs)
    listings = Listings()
    for log, state in memory.cursor.logs.items():
        counts.take(log, grouper.batches(already_read(log, state, listings, encoding, size), log))
    judged = judge(counts, Ignored([]), 2, is_baseline=True)
    errors = {known.ids[0] for known in memory.clusters if any(is_error(each.split(" ")[0]) for each in known.usual)}
    has_moved = bool(errors - {name for each in judged for name in each.cluster.ids})

    def was_told(each: Judged) -> bool:
        if not is_error(each.kind.level):
            return True
        # A line of a record that is now joined may have had a harmless template of its own.
        is_other_template = not each.cluster.ids or each.kind.is_joined
        return not errors.isdisjoint(each.cluster.ids) or (is_other_template and has_moved)

    adopted = [each for each in judged if not counts.usual(each.kind) and was_told(each)]
    return structs.replace(memory, clusters=remember(table, memory.clusters, learnt(adopted)), columns=grouper.columns)

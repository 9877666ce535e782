"""After an upgrade that parses some lines differently, learn the templates that old lines now have."""

from msgspec import structs

from reach_ci.logs.event_counts import EventCounts
from reach_ci.logs.memory import FIRST_PARSING_WITH_ORIGINS, PARSING, Known, Memory, Usual, remember, restore
from reach_ci.logs.mining.grouper import Grouper
from reach_ci.logs.novelty import Ignored, Judged, judge, learnt
from reach_ci.logs.parsing.levels import is_complaint, is_error
from reach_ci.logs.reading.already_read import already_read
from reach_ci.logs.reading.listings import Listings
from reach_ci.redaction.redactor import Redactor

_BYTES_OF_ALL_LOGS = 16 * 1024 * 1024
_SECONDS_TO_LEARN_ORIGINS = 7 * 86_400


def relearnt(memory: Memory, encoding: str, redactor: Redactor) -> Memory:
    """An error that was overlooked before has never been told, so it stays news."""
    if memory.parsing == PARSING or not memory.cursor:
        return memory
    age, logs = memory.age or memory.time, memory.cursor.logs
    lacks_origins = memory.parsing < FIRST_PARSING_WITH_ORIGINS
    before = _of_any_origin(memory.clusters, age) if lacks_origins else memory.clusters
    table, counts = restore(before), EventCounts(Memory(clusters=before), memory.time)
    grouper, listings = Grouper(table, redactor), Listings()
    for log, state in logs.items():
        blocks = already_read(log, state, listings, encoding, _BYTES_OF_ALL_LOGS // len(logs))
        counts.take(log, grouper.batches(blocks, log))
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
    adopted += [
        each._replace(usual=structs.replace(inherited[0], any_origin_until=0))
        for each in judged
        if (inherited := counts.inherited(each.kind))
    ]
    clusters = remember(table, before, learnt(adopted))
    # The lines that are gone may have had origins that those at hand do not.
    if lacks_origins and counts.lines < sum(pulse.lines for pulse in memory.pulses.values()):
        clusters = _of_any_origin(clusters, age + _SECONDS_TO_LEARN_ORIGINS)
    return structs.replace(memory, clusters=clusters, columns=memory.columns | grouper.columns)


def _of_any_origin(clusters: list[Known], until: float) -> list[Known]:
    def marked(label: str, usual: Usual) -> Usual:
        may_have_one = is_complaint(label.partition(" ")[0]) and " in " not in label
        return structs.replace(usual, any_origin_until=until) if may_have_one else usual

    return [
        structs.replace(known, usual={label: marked(label, usual) for label, usual in known.usual.items()})
        for known in clusters
    ]

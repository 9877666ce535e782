"""The builtin `logs.inspect`: read what is new in some logs, and say what is out of the ordinary."""

import time
from itertools import groupby
from typing import Any

from msgspec import structs

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.records import Finding
from reach_ci.logs import digest, findings
from reach_ci.logs.event_counts import EventCounts
from reach_ci.logs.memory import Memory, Pulse, remember, restore
from reach_ci.logs.mining.grouper import Grouper
from reach_ci.logs.novelty import Ignored, judge, learnt
from reach_ci.logs.reading.journald import is_wanted
from reach_ci.logs.reading.reader import LogReader
from reach_ci.logs.silence import is_silent


def inspect_logs(
    context: Context,
    *,
    paths: list[str] | None = None,
    journal: str | bool = "",
    encoding: str = "",
    ignore: list[str] | None = None,
    seconds: float = 240,
    spike_factor: float = 5,
    silence_minutes: float = 60,
    limit: int = 20,
) -> dict[str, Any]:
    """`events` are to be sent as they are. `conditions` and `unknown` are for the change rule."""
    if spike_factor <= 1 or limit < 1 or min(seconds, silence_minutes) < 0:
        raise ToolError("spike_factor must be above 1, limit at least 1, and seconds and silence_minutes not negative")
    memory, now = context.checkpoints.recall(Memory) or Memory(), time.time()
    reader = LogReader(paths or [], str(journal), memory.cursor, context.deadline, seconds, encoding)
    table, event_counts = restore(memory.clusters), EventCounts(memory, now)
    grouper = Grouper(table, context.redactor)
    for source, blocks in groupby(reader.blocks(), lambda block: block.source):
        event_counts.take(source, grouper.batches(block.data for block in blocks))
    for warning in reader.warnings:
        context.say("WARNING", warning)
    if not paths and not is_wanted(str(journal)):
        reader.problems.append("there is no log to read; give --var paths='/var/log/*.log' or --var journal=true")

    judged = judge(event_counts, Ignored(ignore or []), spike_factor, is_baseline=reader.is_baseline)
    pulses = _pulses(memory, event_counts, reader)
    context.checkpoints.keep(Memory(reader.cursor, now, remember(table, memory.clusters, learnt(judged)), pulses))

    watched = [log for log in reader.sources if log in pulses and silence_minutes]
    silent = {log: pulses[log] for log in watched if is_silent(pulses[log], now, silence_minutes * 60)}
    events = _by_file(findings.events(judged, reader.losses, limit, now), reader)
    conditions = _by_file(findings.conditions(judged, reader.backlog, silent), reader)
    overview = digest.overview(judged, event_counts.lines, reader)
    result = {
        "events": events,
        "conditions": conditions,
        "unknown": [reader.shown(log) for log in pulses if log not in reader.sources] if reader.problems else [],
        "headline": _headline(events, is_complete=not reader.problems),
        "overview": overview,
        "digest": digest.digest([*conditions, *events], overview),
        "lines": event_counts.lines,
        "templates": digest.cluster_rows(judged),
    }
    if reader.problems:
        raise ToolError("; ".join(reader.problems), partial=result)
    return result


def _by_file(found: list[Finding], reader: LogReader) -> list[Finding]:
    return [structs.replace(each, path=each.path and reader.shown(each.path)) for each in found]


def _pulses(memory: Memory, event_counts: EventCounts, reader: LogReader) -> dict[str, Pulse]:
    """A log that no longer exists is forgotten, but not one that could not be looked at."""
    kept = {log: pulse for log, pulse in memory.pulses.items() if log in reader.sources or reader.problems}
    return kept | {log: timeline.pulse(event_counts.now) for log, timeline in event_counts.timelines.items()}


def _headline(events: list[Finding], *, is_complete: bool) -> str:
    if events:
        return events[0].title + (f", and {len(events) - 1} more" if events[1:] else "")
    return "" if is_complete else "not all could be read"

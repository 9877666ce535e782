"""The builtin `logs.inspect`: read what is new in some logs, and say what is out of the ordinary."""

import time
from itertools import groupby
from typing import Any

from msgspec import structs

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.records import Finding
from reach_ci.core.text import count
from reach_ci.logs import digest, findings
from reach_ci.logs.event_counts import EventCounts
from reach_ci.logs.incidents.watching import Watcher
from reach_ci.logs.memory import PARSING, Memory, Pulse, remember, restore
from reach_ci.logs.mining.grouper import Grouper
from reach_ci.logs.novelty import Ignored, judge, learnt
from reach_ci.logs.reading.journald import is_wanted
from reach_ci.logs.reading.reader import LogReader
from reach_ci.logs.relearning import relearnt
from reach_ci.logs.silence import as_of, is_silent

_CUT_SHORT = "the time ran out with lines unread; the next run goes on, or raise the var seconds"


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
    """`events` are to be sent as they are. `conditions` and `unknown` are for the alert rule.

    `foretold` has the titles of new conditions whose start an earlier run has told as an event.
    """
    for name, value, least in (
        ("spike_factor", spike_factor, 1.01),
        ("limit", limit, 1),
        ("seconds", seconds, 0),
        ("silence_minutes", silence_minutes, 0),
    ):
        if value < least:
            raise ToolError(f"{name} must be at least {least}, not {value}")
    memory, now = relearnt(context.checkpoints.recall(Memory) or Memory(), encoding, context.redactor), time.time()
    memory = structs.replace(memory, pulses={log: as_of(pulse, now) for log, pulse in memory.pulses.items()})
    reader = LogReader(paths or [], str(journal), memory.cursor, context.deadline, seconds, encoding)
    table, event_counts = restore(memory.clusters), EventCounts(memory, now)
    grouper = Grouper(table, context.redactor, memory.columns)
    for source, blocks in groupby(reader.blocks(), lambda block: block.source):
        batches = grouper.batches((block.data for block in blocks), source)
        event_counts.take(source, batches, reader.bytes_to_read.get(source, 0))
    for warning in reader.warnings:
        context.say("WARNING", warning)
    if not paths and not is_wanted(str(journal)):
        reader.problems.append("there is no log to read; give --var paths='/var/log/*.log' or --var journal=true")

    judged = judge(event_counts, Ignored(ignore or []), spike_factor, is_baseline=reader.is_baseline)
    pulses = _pulses(memory, event_counts, reader)
    watcher = Watcher(memory, event_counts, context.redactor, spike_factor, is_baseline=reader.is_baseline)
    judged, news = watcher.run(judged, pulses, reader.sources), watcher.news
    clusters = remember(table, memory.clusters, learnt(judged))
    columns = {log: directive for log, directive in grouper.columns.items() if log in pulses}
    context.checkpoints.keep(
        Memory(reader.cursor, now, clusters, pulses, watcher.memory(), event_counts.age, columns, PARSING)
    )

    watched = [log for log in pulses if log in reader.sources and silence_minutes]
    silent = {log: pulses[log] for log in watched if is_silent(pulses[log], now, silence_minutes * 60)}
    events = _by_file(findings.events(judged, news, reader.losses, limit, now, context.redactor), reader)
    incidents = {log: findings.of_incident(log, each.incident, now) for log, each in news.items() if each.incident}
    conditions = _by_file([*incidents.values(), *findings.conditions(judged, reader.backlog, silent)], reader)
    ended = [each.ended for each in news.values() if each.ended]
    problems = reader.problems + [_CUT_SHORT] * bool(reader.backlog)
    overview = digest.overview(judged, ended, event_counts.lines, reader)
    result = {
        "events": events,
        "conditions": conditions,
        "unknown": [reader.shown(log) for log in pulses if log not in reader.sources] if reader.problems else [],
        "foretold": [finding.title for log, finding in incidents.items() if news[log].is_foretold],
        "has_news": any(event.severity != "info" for event in events),
        "headline": _headline(events, is_complete=not problems)
        or ("" if conditions or ended else _caveat(watcher, reader)),
        "overview": overview,
        "digest": digest.digest([*conditions, *events], overview),
        "lines": event_counts.lines,
        "templates": digest.cluster_rows(judged),
    }
    if problems:
        raise ToolError("; ".join(problems), partial=result)
    return result


def _by_file(found: list[Finding], reader: LogReader) -> list[Finding]:
    return [structs.replace(each, path=each.path and reader.shown(each.path)) for each in found]


def _pulses(memory: Memory, event_counts: EventCounts, reader: LogReader) -> dict[str, Pulse]:
    """A log that no longer exists is forgotten, but not one that could not be looked at."""
    kept = {log: pulse for log, pulse in memory.pulses.items() if log in reader.sources or reader.problems}
    return kept | {log: timeline.pulse() for log, timeline in event_counts.timelines.items()}


def _headline(events: list[Finding], *, is_complete: bool) -> str:
    if events:
        return events[0].title + (f", and {len(events) - 1} more" if events[1:] else "")
    return "" if is_complete else "not all could be read"


def _caveat(watcher: Watcher, reader: LogReader) -> str:
    """What is no finding, but keeps a heading from saying that all is well."""
    if watcher.steady:
        return f"nothing new, but {count(watcher.steady, 'known error')}"
    return "nothing new, but a line is half written" if reader.half_written else ""

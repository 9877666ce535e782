"""Put what a run saw into findings. An *event* is told once; a *condition* stands until it clears."""

import time
from collections.abc import Sequence

from reach_ci.core.durations import rough_duration
from reach_ci.core.records import Finding, Severity, fingerprint, rank
from reach_ci.core.text import byte_size, count
from reach_ci.logs.memory import Pulse
from reach_ci.logs.mining.classifier import OVERFLOW
from reach_ci.logs.novelty import Judged
from reach_ci.logs.parsing.levels import is_error
from reach_ci.logs.parsing.timestamps import time_of

_LONGEST_TITLE = 140


def events(judged: Sequence[Judged], losses: dict[str, str], limit: int, now: float) -> list[Finding]:
    """Worst first, and then the most frequent."""
    notable = [each for each in judged if each.state in ("new", "spike") or _is_first_error(each)]
    notable.sort(key=lambda each: (-rank(_severity(each)), -each.events))
    found = [_finding(each, now) for each in notable[:limit]]
    found += [
        Finding(rule="lines-lost", severity="major", title="Lines were lost before they were read", body=why, path=log)
        for log, why in losses.items()
    ]
    found.sort(key=lambda finding: -rank(finding.severity))
    if rest := notable[limit:]:
        title = f"{count(len(rest), 'more finding')}, in {count(sum(each.events for each in rest), 'line')}"
        body = "The JSON output has their templates. The var limit says how many are shown."
        found.append(Finding(rule="more", severity=_severity(rest[0]), title=title, body=body))
    return found


def conditions(judged: Sequence[Judged], backlog: dict[str, int], silent: dict[str, Pulse]) -> list[Finding]:
    found = []
    for log, size in backlog.items():
        left = f"About {byte_size(size)} is" if size else "More is"
        body = f"{left} left for the next run. If this lasts, raise the var seconds or run more often."
        found.append(Finding(rule="backlog", severity="minor", title="A backlog is still unread", body=body, path=log))
    for log, pulse in silent.items():
        gap = rough_duration(max(pulse.longest_gap, 60))
        body = f"No line has come since the run at {_clock(pulse.heard)}. It is normally quiet for {gap} at most."
        found.append(Finding(rule="silence", severity="major", title="The log has gone silent", body=body, path=log))
    if lines := sum(each.events for each in judged if each.cluster.text == OVERFLOW):
        body = f"{count(lines, 'line')} got no template, so something new among them may have been missed."
        found.append(Finding(rule="too-varied", severity="minor", title="The table of templates is full", body=body))
    return found


def _is_first_error(judged: Judged) -> bool:
    return judged.state == "baseline" and is_error(judged.kind.level)


def _severity(judged: Judged) -> Severity:
    level = judged.kind.level
    if is_error(level):
        return "critical" if level == "fatal" else "major"
    return "minor" if level == "warning" or judged.spike else "info"


def _finding(judged: Judged, now: float) -> Finding:
    kind, cluster = judged.kind, judged.cluster
    noun = "error" if is_error(kind.level) else "warning" if kind.level == "warning" else "template"
    rule = "spike" if judged.spike else "error" if judged.state == "baseline" else f"new-{noun}"
    code = f" ({kind.code})" if kind.code else ""
    text = cluster.text if len(cluster.text) <= _LONGEST_TITLE else f"{cluster.text[:_LONGEST_TITLE]} …"
    sentences = [f"{count(judged.events, 'time')}, {_period(judged, now)}."]
    if spike := judged.spike:
        window = "minute" if spike.window == 60 else "hour"
        sentences.append(f"Its busiest {window} had {spike.events:,.0f}, against {spike.usual:,.0f} before.")
    return Finding(
        rule=rule,
        severity=_severity(judged),
        title=f"{rule.replace('-', ' ').capitalize()}{code}: {text}",
        body=" ".join([*sentences, f"Template {cluster.id}."]),
        path=judged.tallies[0].source,
        quote=kind.example,
        fingerprint=fingerprint(rule, cluster.id, kind.label),
    )


def _period(judged: Judged, now: float) -> str:
    ends = (time_of(line, now) for tally in judged.tallies for line in (tally.first_line, tally.last_line))
    if not (times := [moment for moment in ends if moment]):
        return f"undated; read at {_clock(now)}"
    return f"first at {_clock(min(times))}, last at {_clock(max(times))}"


def _clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(moment))

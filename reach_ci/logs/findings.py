"""Put what a run saw into findings. An *event* is told once; a *condition* stands until it clears."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import structs

from reach_ci.core.durations import rough_duration
from reach_ci.core.records import Finding, Severity, fingerprint, rank
from reach_ci.core.text import byte_size, count
from reach_ci.logs.error_memory import Incident, Member
from reach_ci.logs.incidents.joining import LogNews
from reach_ci.logs.memory import Pulse
from reach_ci.logs.mining.classifier import OVERFLOW, example_of
from reach_ci.logs.novelty import Judged
from reach_ci.logs.parsing.levels import is_error
from reach_ci.logs.parsing.timestamps import time_of
from reach_ci.redaction.redactor import Redactor

_LONGEST_TITLE = 140
_MOST_LISTED = 9


class _Event(NamedTuple):
    log: str
    members: list[Member]
    remark: str = ""

    @property
    def lines(self) -> int:
        return sum(member.count for member in self.members)


def events(
    judged: Sequence[Judged],
    news: Mapping[str, LogNews],
    losses: dict[str, str],
    limit: int,
    now: float,
    redactor: Redactor,
) -> list[Finding]:
    """Worst first, and then the most frequent."""
    others = (each for each in judged if each.state in ("new", "spike") and not is_error(each.kind.level))
    notable = [_Event(each.tallies[0].source, [_member(each, now, redactor)]) for each in others]
    notable += _of_errors(news)
    notable.sort(key=lambda each: (-rank(_severity(each.members)), -each.lines))
    found = [_finding(*each, now=now) for each in notable[:limit]]
    found += [
        Finding(rule="lines-lost", severity="major", title="Lines were lost before they were read", body=why, path=log)
        for log, why in losses.items()
    ]
    found.sort(key=lambda finding: -rank(finding.severity))
    if rest := notable[limit:]:
        title = f"{count(len(rest), 'more finding')}, in {count(sum(each.lines for each in rest), 'line')}"
        body = "The JSON output has their templates. The var limit says how many are shown."
        found.append(Finding(rule="more", severity=_severity(rest[0].members), title=title, body=body))
    return found


def _of_errors(news: Mapping[str, LogNews]) -> list[_Event]:
    """What came several times, or in several logs, is told once."""
    alike: dict[tuple[object, ...], list[_Event]] = defaultdict(list)
    for log, each in news.items():
        past = [_Event(log, list(incident.members.values()), "It is over.") for incident in each.past]
        for event in past + [_Event(log, members) for members in each.events]:
            alike[event.remark, *((member.cluster, member.level, member.code) for member in event.members)].append(
                event
            )
    found = []
    for first, *rest in alike.values():
        logs = len({each.log for each in (first, *rest)})
        again = f"The same came {count(len(rest), 'more time')}{f', in {logs} logs' * (logs > 1)}."
        found.append(first._replace(remark=f"{first.remark} {again}".strip()) if rest else first)
    return found


def of_incident(log: str, incident: Incident, now: float) -> Finding:
    finding = _finding(log, list(incident.members.values()), "It goes on.", now=now)
    return structs.replace(finding, fingerprint=fingerprint("incident", log, incident.start))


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


def _severity(members: Sequence[Member]) -> Severity:
    levels = {member.level for member in members}
    if any(map(is_error, levels)):
        return "critical" if "fatal" in levels else "major"
    return "minor" if "warning" in levels or members[0].rule == "spike" else "info"


def _member(judged: Judged, now: float, redactor: Redactor) -> Member:
    kind, cluster, remark = judged.kind, judged.cluster, ""
    rule = "spike" if judged.spike else "new-warning" if kind.level == "warning" else "new-template"
    if spike := judged.spike:
        window = "minute" if spike.window == 60 else "hour"
        remark = f"Its busiest {window} had {spike.events:,.0f}, against {spike.usual:,.0f} before."
    surge = max(judged.tallies, key=lambda tally: tally.surge).surge_line if spike else b""
    example = example_of(kind, surge, redactor) if surge else kind.example
    ends = (time_of(line, now) for tally in judged.tallies for line in (surge or tally.first_line, tally.last_line))
    times = [moment for moment in ends if moment] or [0]
    return Member(
        rule,
        cluster.id,
        cluster.text,
        kind.level,
        kind.detail,
        example,
        judged.events,
        min(times),
        max(times),
        remark,
    )


def _finding(log: str, members: list[Member], remark: str, *, now: float) -> Finding:
    lead, *rest = members
    code = f" ({lead.code})" if lead.code else ""
    more = f", with {count(len(rest), 'more error')}" if rest else ""
    period = f"undated; read at {_clock(now)}"
    if lead.first:
        period = f"first at {_clock(lead.first)}, last at {_clock(lead.last)}"
    sentences = [f"{count(lead.count, 'time')}, {period}.", lead.remark, remark, f"Template {lead.cluster}."]
    # The worst are shown, in the order in which they came.
    worst = sorted(range(len(rest)), key=lambda at: rest[at].level != "fatal")[:_MOST_LISTED]
    shown = [rest[at] for at in sorted(worst)]
    lines = [" ".join(filter(None, sentences))]
    lines += [f"Then {count(each.count, 'time')}: {_short(each.text)} ({_tags(each)})." for each in shown]
    lines += [f"And {len(rest) - len(shown):,} more."] * (len(rest) > len(shown))
    return Finding(
        rule=lead.rule,
        severity=_severity(members),
        title=f"{lead.rule.replace('-', ' ').capitalize()}{code}: {_short(lead.text)}{more}",
        body="\n".join(lines),
        path=log,
        quote="\n".join(each.example for each in (lead, *shown)),
        fingerprint=fingerprint(lead.rule, lead.cluster, f"{lead.level} {lead.code}".strip()),
    )


def _tags(member: Member) -> str:
    return ", ".join(filter(None, [member.code, member.cluster]))


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TITLE else f"{text[:_LONGEST_TITLE]} …"


def _clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(moment))

"""The alert for each kind of thing that goes wrong in a run."""

import re
from collections.abc import Sequence

from msgspec import structs

from reach_ci.alerts import sources
from reach_ci.alerts.sightings import Sighting
from reach_ci.core.alert_records import Alert
from reach_ci.core.records import Finding, Report, RunResult, fingerprint, rank
from reach_ci.core.text import clip, count

MOST_SHOWN = 100

_DETAIL_LENGTH = 2000
_ENDINGS = {
    "crashed": "a run crashed",
    "timeout": "a run timed out",
    "stopped": "a run was stopped",
    "cannot-start": "a run could not start",
}
# Of numbers, only a code tells one cause from another. Times, sizes, ids and scratch files differ at every run.
_CODE = r"(?i)\b(?:status|signal|answered|code|errno|error|http)\W{1,2}(\d{1,4})\b(?![:./-]\d)"
_DATE_WORDS = "mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec|[ap]m"
_PASSING = rf"(?i)\d|(?-i:[a-z][A-Z])|\bte?mp\b|^\W?(?:{_DATE_WORDS}),?$"
_TROUBLE = r"(?i)err|fail|fatal|panic|denied|refused|corrupt|invalid|unable|\bnot?\b|can.?n.t|timed? ?out"
_FEW_LINES = 8
_LAST_LINES = 3


def cause_of(error: str) -> str:
    """Of a long output, the lines that tell of trouble count, and the last ones. The rest is that day's work."""
    if len(lines := error.splitlines()) > _FEW_LINES:
        telling = (line for line in lines[1:-_LAST_LINES] if re.search(_TROUBLE, line))
        error = "\n".join([lines[0], *telling, *lines[-_LAST_LINES:]])
    words = {word for word in error.split() if not re.search(_PASSING, word)}
    return fingerprint(*sorted(words), *sorted(set(re.findall(_CODE, error))))[:8]


def alert_of(finding: Finding, key: str) -> Alert:
    return Alert(
        key=key,
        rule=finding.rule,
        title=clip(finding.title, 1000),
        severity=finding.severity,
        detail=finding.body if len(finding.body) <= _DETAIL_LENGTH else "",  # It is cut only once it is masked.
        path=finding.place or None,
    )


def broken_off(how: str, detail: str) -> Alert:
    """For a run that did not get to its end. `how` is one of `_ENDINGS`."""
    cause = cause_of(detail) if how == "cannot-start" else how
    detail = clip(detail, _DETAIL_LENGTH)
    return Alert(
        source=sources.RUN, key=how, rule=how, title=_ENDINGS[how], severity="critical", detail=detail, cause=cause
    )


def missed_ticks(number: int, detail: str) -> Alert:
    title = f"missed {count(number, 'tick')}"
    cause = fingerprint(detail)[:8]
    return Alert(
        source=sources.TICKS,
        key="missed",
        rule="missed",
        title=title,
        severity="major",
        detail=detail,
        cause=cause,
        manner="once",
    )


def of_a_stop(result: RunResult, stopped_by: str, standing: Sequence[Alert]) -> Sighting:
    """A run that was told to stop has shown nothing to work."""
    where = [f" in step {step.name}" for step in result.steps if step.status == "failed"]
    alert = broken_off("stopped", f"stopped by {stopped_by}{''.join(where[:1])}")
    return Sighting(source=sources.RUN, found=[alert], unknown=[each.key for each in standing])


def of_steps(result: RunResult) -> Sighting:
    """What a run that got to its end says of itself."""
    failed = [step for step in result.steps if step.status == "failed"]
    causes = {f"step {step.name}": step.detail for step in failed}
    if result.errors and not causes:
        causes["the report"] = "; ".join(result.errors).removeprefix("the report failed: ")
    found = [
        Alert(key=what, rule="failed", title=f"{what} failed", severity="critical", detail=why, cause=cause_of(why))
        for what, why in causes.items()
    ]
    # A step that another's failure kept from running has not worked yet, and neither has the report.
    untried = [f"step {step.name}" for step in result.steps if step.status == "skipped"] + ["the report"] * (
        not result.report
    )
    return Sighting(source=sources.RUN, found=found, unknown=untried if result.errors else [])


def of_report(report: Report, judged: Sequence[Sighting]) -> Sighting:
    """The findings that no alert rule has judged. They stand until the job's next report."""
    theirs = {(alert.rule, alert.title) for sighting in judged for alert in sighting.found}
    rest = [each for each in report.findings if (each.rule, clip(each.title, 1000)) not in theirs]
    worst_first = sorted(rest, key=lambda finding: -rank(finding.severity))[:MOST_SHOWN]
    found = {each.fingerprint: alert_of(each, fingerprint(each.fingerprint)) for each in worst_first}
    return Sighting(source=sources.REPORT, found=[structs.replace(each, manner="shown") for each in found.values()])

"""A heading never says that all is well when anything failed, went unread or stands."""

import re
from collections.abc import Sequence

from msgspec import structs

from reach_ci.core.alert_records import Note
from reach_ci.core.records import Report, RunResult, rank

ALL_IS_WELL = "all is well"

_FAILURES = ("failed", "crashed", "timeout", "stopped", "cannot-start")


def without_all_clear(report: Report, instead: str) -> Report:
    return structs.replace(report, title=re.sub(f"(?i){ALL_IS_WELL}", instead, report.title))


def message_title(result: RunResult, notes: Sequence[Note], job: str, host: str, *, leads_with_report: bool) -> str:
    report = result.report
    if result.errors:
        own = {note.news for note in notes if note.rule in _FAILURES and note.is_reported}
        is_a_repeat = bool(own) and own <= {"reminder", "standing"}
        failure = f"{job} failed{' again' * is_a_repeat} on {host}"
        return f"{failure}: {report.title.removeprefix(f'{host}: ')} (incomplete)" if report else failure
    if report and leads_with_report:
        return report.title
    phrase = _phrase([note for note in notes if note.news != "standing" and not note.is_reported])
    if phrase == "recovered":
        return f"{job} recovered on {host}"
    return f"{job} on {host}: {phrase}" if phrase else job


def _phrase(notes: Sequence[Note]) -> str:
    if not notes:
        return ""
    lead = min(notes, key=lambda note: (note.news == "cleared", -rank(note.severity)))
    if lead.news == "cleared":
        return "recovered" if any(note.rule in _FAILURES for note in notes) else f"cleared: {lead.title}"
    if lead.news == "past" and lead.rule in _FAILURES:
        return f"{lead.title}, and the next one worked"
    return f"still: {lead.title}" if lead.news == "reminder" else lead.title

"""A run as inert Markdown that fits a size."""

from collections.abc import Mapping

from reach_ci.core.records import RunResult
from reach_ci.core.text import count
from reach_ci.formats import markdown
from reach_ci.formats.layout import findings_markdown, paragraphs
from reach_ci.merge_requests.inert import inert

_LONG_FOOTER = 15
_LONG_CODE_LINES, _LONG_CODE = 15, 2000
_LONG_WALKTHROUGH = 600


def summary_text(result: RunResult, limit: int, threads: Mapping[str, str] | None = None) -> str:
    """At most `limit` bytes. Findings matter most, so the footer and then their details give way first.

    `threads` has, by fingerprint, the address of the thread that explains a finding.
    """
    room = limit
    while len((text := _compose(result, threads or {}, room)).encode()) > limit:
        room = room * 3 // 4
    return text


def _compose(result: RunResult, threads: Mapping[str, str], room: int) -> str:
    report = result.report
    heading = _cut(markdown.heading(result), room // 8)
    if report is None:
        return inert(paragraphs(heading, _cut(markdown.outputs(result), room - len(heading))))
    body = _cut(report.body, room // 4 if report.findings else room * 3 // 4)
    room -= len(heading) + len(body)
    share = room - min(len(report.footer), room // 8)
    listing = paragraphs(*findings_markdown(report.findings, threads))
    if len(listing) > share:
        briefly = {each.fingerprint: threads.get(each.fingerprint, "") for each in report.findings}
        listing = _cut("\n".join(findings_markdown(report.findings, briefly)), share)
    footer = _cut(report.footer, room - len(listing))
    walkthrough, top = report.mr.walkthrough, ""
    if len(walkthrough) > _LONG_WALKTHROUGH and body.startswith(walkthrough) and _can_be_folded(walkthrough):
        top = paragraphs(inert(heading), _folded("What this change does", walkthrough))
        heading, body = "", body.removeprefix(walkthrough).lstrip()
    if footer.count("\n") < _LONG_FOOTER or not _can_be_folded(footer):
        text = inert(paragraphs(heading, body, listing, footer))
        return paragraphs(top, text if report.findings else _with_long_code_folded(text))
    folded, _, last = footer.rpartition("\n\n")
    folded, last = (footer, "") if "\n" in last else (folded, last)
    return paragraphs(top, inert(paragraphs(heading, body, listing)), _folded("Details", folded), inert(last))


def _can_be_folded(text: str) -> bool:
    """A fence that was cut open would swallow the end of the fold."""
    return "```" not in text and "~~~" not in text


def _folded(title: str, text: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{inert(text)}\n\n</details>"


def _with_long_code_folded(text: str) -> str:
    """Such as the excerpt of a log. `text` is inert already."""
    if "```" not in text:
        return text
    from markdown_it import MarkdownIt

    lines = text.split("\n")
    for token in reversed(MarkdownIt("commonmark").disable("inline").parse(text)):
        size = token.content.count("\n")
        if token.type == "fence" and token.map and not token.level:
            start, end = token.map
            is_closed = end - start == size + 2
            if is_closed and (size > _LONG_CODE_LINES or len(token.content) > _LONG_CODE):
                summary = f"<details><summary>{count(size, 'line')}</summary>"
                lines[start:end] = [summary, "", *lines[start:end], "", "</details>", ""]
    return "\n".join(lines)


def _cut(text: str, room: int) -> str:
    """Keep the start and the last line, where totals stand."""
    if len(text) <= room:
        return text
    last = text.rpartition("\n")[2]
    last = last if len(last) < room // 4 else ""
    kept = text[: max(0, room - len(last) - 100)]
    kept = kept.rpartition("\n")[0] or kept
    left_out = text.count("\n") - kept.count("\n") - bool(last)
    return (
        paragraphs(kept, f"… cut to fit: {max(left_out, 1):,} more lines are in the job's log.", last)
        if room > 0
        else ""
    )

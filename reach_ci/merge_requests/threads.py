"""Inline threads: start one for each new finding, and settle those whose finding has gone."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from msgspec import structs

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.markup import code_block, code_span
from reach_ci.core.model_markdown import finding_text
from reach_ci.core.records import Finding, Report, rank
from reach_ci.core.text import clip
from reach_ci.forges import marker
from reach_ci.forges.merge_request_session import MergeRequestSession, Thread
from reach_ci.forges.protocol import AccessRefused, ContentRefused, Details, ThreadDraft, ThreadsBlocked
from reach_ci.formats.layout import headline, paragraphs
from reach_ci.git.diff import DiffLine, FileDiff
from reach_ci.merge_requests.answers import post_answer
from reach_ci.merge_requests.inert import can_be_applied, inert
from reach_ci.merge_requests.outcomes import thread_state

_LONGEST_RANGE = 100
_LONGEST_TEXT = 8000


class Threads:
    """`inline` has the fingerprints that a thread explains, and `refused` those that the forge would not place."""

    def __init__(self, mr_session: MergeRequestSession, details: Details, context: Context) -> None:
        earlier = mr_session.earlier()
        self._mr_session = mr_session
        self._details = details
        self._context = context
        self._standing = [thread for thread in earlier.threads if not thread.state.fixed]
        self.inline = {thread.state.fingerprint for thread in self._standing}
        self.refused = set(earlier.state.refused)
        self.started = self.fixed = self.unreported = self.answered = 0
        self.failure: ToolError | None = None

    @contextmanager
    def _keeping_a_failure(self) -> Iterator[None]:
        """The summary is still worth posting, unless the token may post nothing."""
        try:
            yield
        except AccessRefused:
            raise
        except ToolError as error:
            self.failure = error

    def answer(self, report: Report) -> None:
        with self._keeping_a_failure():
            # Read anew: another run may have answered while the model was thinking.
            said = self._mr_session.now() if report.mr.answers else None
            for answer in report.mr.answers:
                try:
                    is_posted = bool(said and post_answer(answer, said, self._mr_session))
                except ContentRefused as error:
                    self.failure, is_posted = error, False
                self.answered += is_posted
                self._standing = [
                    each._replace(is_withdrawn=True)
                    if is_posted and each.state.fingerprint == answer.withdraws
                    else each
                    for each in self._standing
                ]

    def retire_unproven(self, report: Report) -> None:
        """Their findings are judged anew, and get new threads if they hold."""
        for thread in [each for each in self._standing if each.state.fingerprint in report.mr.reopened]:
            with self._keeping_a_failure():
                note = f"The code that cleared this is gone as of {self._details.head:.10}, so it is judged anew."
                self._rewrite(thread, structs.replace(thread.state, fixed=True, withdrawn=True), note)
                self._standing.remove(thread)
                self.inline.discard(thread.state.fingerprint)

    def _rewrite(self, thread: Thread, state: marker.ThreadState, note: str = "") -> None:
        """A `note` goes on top. That, or an edit to the line, ends the one-click suggestion."""
        text = thread.comment.body.partition("\n")[2]
        if note or _is_edited(thread.state.anchor, state.anchor):
            text = text.replace("\n```suggestion", "\n```text ")
        if note:
            text = f"{note}\n\n{text}"
        self._mr_session.forge.edit_thread(thread.comment, f"{marker.write(self._mr_session.recipe, state)}\n{text}")

    def keep_up(self, report: Report) -> None:
        """Close the threads of withdrawn findings, and move each thread's anchor along with its edited line."""
        findings = {finding.fingerprint: finding for finding in report.findings}
        for thread in self._standing:
            was = thread.state
            state = structs.replace(was, withdrawn=thread.is_withdrawn)
            anchor = report.mr.anchors.get(was.fingerprint, was.anchor)
            if _is_edited(was.anchor, anchor) and (finding := findings.get(was.fingerprint)):
                state = structs.replace(state, anchor=anchor, quote=thread_state(finding, anchor).quote)
            elif not _is_open(thread):
                state = structs.replace(state, anchor=anchor)
            if state != was and not self.failure:
                with self._keeping_a_failure():
                    if is_news := state.withdrawn and not was.withdrawn:
                        self._resolve(thread)
                    self._rewrite(thread, state, "**Withdrawn** after a reply." * is_news)

    def _resolve(self, thread: Thread) -> None:
        if thread.comment.resolved_by is None:
            with suppress(AccessRefused):  # GitHub wants `contents: write` for this, which is much to ask.
                self._mr_session.forge.resolve(thread.comment)

    def settle_fixed(self, report: Report, *, complete: bool) -> None:
        """A thread that a person resolved is left as it is, so that its finding stays dismissed."""
        if not (complete or report.mr.memory):
            return  # A finding may be absent only because its step failed.
        stands = {*report.mr.keep_open, *(finding.fingerprint for finding in report.findings)}
        for thread in list(self._standing):
            if _is_open(thread) and thread.state.fingerprint not in stands and not self.failure:
                with self._keeping_a_failure():
                    self._settle(thread, is_unchanged=thread.state.fingerprint in report.mr.unchanged)

    def _settle(self, thread: Thread, *, is_unchanged: bool) -> None:
        verdict = "**No longer reported**, though this line is the same," if is_unchanged else "**Fixed**"
        note = f"{verdict} as of {self._details.head:.10}."
        if thread.state.rule.startswith("secret"):
            note += " The credential is still in git's history, so revoke it if you have not."
        # Marked first: resolved but unmarked, it would pass for a person's dismissal.
        self._rewrite(thread, structs.replace(thread.state, fixed=True, line_remains=is_unchanged), note)
        self._standing.remove(thread)
        self.fixed += not is_unchanged
        self.unreported += is_unchanged
        self._resolve(thread)

    def start_new(self, report: Report) -> None:
        """The worst first, while fewer than `review.max_comments` are open."""
        findings = report.findings
        self.refused &= {finding.fingerprint for finding in findings}
        known = self.inline | self.refused
        new = [finding for finding in findings if finding.path and finding.line and finding.fingerprint not in known]
        change_range = self._context.change_range
        if not (new and change_range):
            return
        if not self._details.base:
            self._details = self._details._replace(
                base=change_range.base, start=change_range.pin.commit or change_range.base
            )
        files = {file.path: file for file in self._mr_session.files(change_range, self._context.project.repository)}
        # Drafted only when there is room for them: a report may have thousands of findings.
        waiting = (
            (finding.fingerprint, ThreadDraft(self._text(finding, lines, report), files[finding.path], lines))
            for finding in sorted(new, key=lambda finding: -rank(finding.severity))
            if finding.path in files and (lines := _lines(files[finding.path], finding))
        )
        room = self._context.settings.review.max_comments
        room -= sum(map(_is_open, self._standing))
        while self.started < room and not self.failure:
            if not (
                batch := list(islice(waiting, min(room - self.started, self._mr_session.forge.threads_per_request)))
            ):
                break
            try:
                self._post(batch)
            except ThreadsBlocked as error:
                self._context.say("WARNING", f"New findings are in the summary until a later run: {error}")
                break

    def addresses(self) -> dict[str, str]:
        """By fingerprint, the address of each thread in `inline`; empty where it is not known."""
        threads = self._standing
        if self.started and not self.failure:
            # GitHub does not say which comments a review made. The summary is worth posting without its links.
            with suppress(ToolError):
                threads = [thread for thread in self._mr_session.now().threads if not thread.state.fixed]
        known = {
            each.state.fingerprint: self._mr_session.forge.thread_url(each.comment, self._details) for each in threads
        }
        return {fingerprint: known.get(fingerprint, "") for fingerprint in self.inline}

    def _post(self, batch: list[tuple[str, ThreadDraft]]) -> None:
        try:
            self._mr_session.forge.add_threads([draft for _, draft in batch], self._details)
        except (AccessRefused, ThreadsBlocked):
            raise
        except ContentRefused as error:
            # GitHub turns down a whole review for one position, without saying which.
            if len(batch) > 1:
                self._post(batch[: len(batch) // 2])
                self._post(batch[len(batch) // 2 :])
            else:
                self.refused.add(batch[0][0])
                self._context.say("WARNING", f"A finding in {batch[0][1].file.path} goes in the summary: {error}")
        except ToolError as error:
            self.failure = error
        else:
            self.inline |= {fingerprint for fingerprint, _ in batch}
            self.started += len(batch)

    def _text(self, finding: Finding, lines: list[DiffLine], report: Report) -> str:
        state = thread_state(finding, report.mr.anchors.get(finding.fingerprint, ""))
        title = f"{headline(finding)} ({finding.severity}, {code_span(finding.rule)})"
        parts = [title, finding_text(finding.rule, clip(finding.body, _LONGEST_TEXT))]
        click = ""
        if finding.suggestion is not None and len(finding.suggestion) <= _LONGEST_TEXT:
            covers_it = lines[0].sign != "-" and lines[-1].new == (finding.end_line or finding.line)
            if covers_it and can_be_applied(finding.suggestion):
                click = code_block(finding.suggestion, self._mr_session.forge.suggestion_fence(len(lines)))
            else:
                parts.append(code_block(finding.suggestion))
        return f"{marker.write(self._mr_session.recipe, state)}\n{paragraphs(inert(paragraphs(*parts)), click)}"


def _is_open(thread: Thread) -> bool:
    return thread.comment.resolved_by is None and not thread.is_withdrawn


def _is_edited(anchor: str, later: str) -> bool:
    """An anchor names the line itself before its neighbours."""
    return anchor.partition(".")[0] != later.partition(".")[0]


def _lines(file: FileDiff, finding: Finding) -> list[DiffLine]:
    """The finding's lines within one hunk; none if the diff does not show them."""
    if finding.old_line:
        return [line for line in file.lines() if line.sign == "-" and line.old == finding.old_line]
    first = finding.line or 0
    last = min(finding.end_line or first, first + _LONGEST_RANGE - 1)
    for hunk in file.hunks:
        lines = [line for line in hunk.lines() if line.sign != "-" and first <= line.new <= last]
        if lines and lines[0].new == first:
            return lines
    return []

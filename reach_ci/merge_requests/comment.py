"""The destination `mr`: one summary comment, edited in place, and a thread on each finding's line."""

import msgspec

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.records import Receipt, Report, RunResult, fingerprint
from reach_ci.core.text import count
from reach_ci.forges import marker
from reach_ci.forges.merge_request_session import MergeRequestSession
from reach_ci.forges.protocol import Details
from reach_ci.merge_requests import ci_job_page
from reach_ci.merge_requests.outcomes import unthreaded
from reach_ci.merge_requests.skip_reasons import CannotPost, guarded
from reach_ci.merge_requests.summary_text import summary_text
from reach_ci.merge_requests.threads import Threads


def deliver(result: RunResult, context: Context) -> Receipt:
    try:
        return guarded("mr", result, context, lambda mr_session, details: _post(result, mr_session, details, context))
    except CannotPost as why:
        return Receipt("mr", "unchanged", f"Nothing was posted, because {why}. {ci_job_page.annotate(result, context)}")
    except ToolError:
        ci_job_page.annotate(result, context)
        raise
    finally:
        if not context.dry_run:
            ci_job_page.attach(result, context)


def _post(result: RunResult, mr_session: MergeRequestSession, details: Details, context: Context) -> Receipt:
    earlier = mr_session.earlier()
    threads = Threads(mr_session, details, context)
    if result.report:
        threads.answer(result.report)
        threads.retire_unproven(result.report)
        threads.keep_up(result.report)
        threads.settle_fixed(result.report, complete=result.status == "ok")
        threads.start_new(result.report)
    # A run that failed before its report must not wipe what earlier runs paid for.
    memory = result.report.mr.memory if result.report else earlier.state.memory
    findings = result.report.findings if result.report else []
    state = marker.SummaryState(
        digest=_digest(result, threads.inline),
        refused=sorted(threads.refused),
        memory=memory,
        unthreaded=unthreaded(earlier.state.unthreaded, findings, threads.inline, complete=result.status == "ok"),
    )
    changed = earlier.summary is None or state.digest != earlier.state.digest or state.refused != earlier.state.refused
    # The summary goes last: its marker says that all before it is done.
    if changed:
        body = _body(result, state, threads.addresses(), mr_session, context)
        if earlier.summary:
            mr_session.forge.edit_comment(earlier.summary, body)
        else:
            mr_session.forge.add_comment(body)
    if threads.failure:
        raise ToolError(f"the summary has every finding, but the threads are not up to date: {threads.failure}")
    if not (changed or threads.started or threads.fixed or threads.unreported or threads.answered):
        return Receipt("mr", "unchanged", f"Nothing new to say on {mr_session.request.label}")
    done = (
        f": the summary, {count(threads.started, 'new thread')}, {threads.fixed} fixed" if context.change_range else ""
    )
    done += f", {threads.unreported} no longer reported" if threads.unreported else ""
    answers = f", {count(threads.answered, 'answer')}" if threads.answered else ""
    return Receipt("mr", "sent", f"Posted on {mr_session.request.label}{done}{answers}")


def _digest(result: RunResult, inline: set[str]) -> str:
    """A report with a memory is the same while that and its findings are, though a rebase moves its lines."""
    report = result.report or Report(title="")
    if not report.mr.memory:
        return fingerprint(msgspec.json.encode([report, result.outputs, result.errors, sorted(inline)]))
    findings = sorted((each.fingerprint, each.severity, each.fingerprint in inline) for each in report.findings)
    return fingerprint(msgspec.json.encode([report.title, report.mr.memory, findings, result.errors], order="sorted"))


def _body(
    result: RunResult,
    state: marker.SummaryState,
    threads: dict[str, str],
    mr_session: MergeRequestSession,
    context: Context,
) -> str:
    limit = mr_session.forge.comment_limit
    first_line = marker.write(mr_session.recipe, state)
    if len(first_line) > limit * 3 // 4:
        first_line = marker.write(mr_session.recipe, state := msgspec.structs.replace(state, unthreaded=[]))
    if len(first_line) > limit * 3 // 4:
        context.say("WARNING", "What was reviewed is too much to record in a comment, so the next run starts afresh")
        first_line = marker.write(mr_session.recipe, msgspec.structs.replace(state, memory={}))
    last_line = f"<sub>reach-ci, at {mr_session.request.head:.10}</sub>"
    return f"{first_line}\n{summary_text(result, limit - len(first_line) - len(last_line) - 3, threads)}\n\n{last_line}"

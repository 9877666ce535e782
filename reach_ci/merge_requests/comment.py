"""The destination `mr`: one summary comment, edited in place, and a thread on each finding's line."""

import msgspec

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.records import Receipt, Report, RunResult, fingerprint
from reach_ci.core.text import count
from reach_ci.forges import marker
from reach_ci.forges.merge_request_session import Link
from reach_ci.forges.protocol import Details
from reach_ci.merge_requests import ci_job_page
from reach_ci.merge_requests.skip_reasons import CannotPost, guarded
from reach_ci.merge_requests.summary_text import summary_text
from reach_ci.merge_requests.threads import Threads


def deliver(result: RunResult, context: Context) -> Receipt:
    try:
        return guarded("mr", result, context, lambda link, details: _post(result, link, details, context))
    except CannotPost as why:
        return Receipt("mr", "unchanged", f"Nothing was posted, because {why}. {ci_job_page.annotate(result, context)}")
    except ToolError:
        ci_job_page.annotate(result, context)
        raise
    finally:
        if not context.dry_run:
            ci_job_page.attach(result, context)


def _post(result: RunResult, link: Link, details: Details, context: Context) -> Receipt:
    earlier = link.earlier()
    threads = Threads(link, details, context)
    if result.report:
        threads.settle_fixed(result.report, complete=result.status == "ok")
        threads.start_new(result.report)
    # A run that failed before its report must not wipe what earlier runs paid for.
    memory = result.report.mr.memory if result.report else earlier.state.memory
    state = marker.SummaryState(digest=_digest(result, threads.inline), refused=sorted(threads.refused), memory=memory)
    changed = earlier.summary is None or state.digest != earlier.state.digest or state.refused != earlier.state.refused
    # The summary goes last: its marker says that all before it is done.
    if changed:
        body = _body(result, state, threads.addresses(), link, context)
        if earlier.summary:
            link.forge.edit_comment(earlier.summary, body)
        else:
            link.forge.add_comment(body)
    if threads.failure:
        raise ToolError(f"the summary has every finding, but the threads are not up to date: {threads.failure}")
    if not (changed or threads.started or threads.settled):
        return Receipt("mr", "unchanged", f"Nothing new to say on {link.request.label}")
    done = f": the summary, {count(threads.started, 'new thread')}, {threads.settled} fixed" if context.scope else ""
    return Receipt("mr", "sent", f"Posted on {link.request.label}{done}")


def _digest(result: RunResult, inline: set[str]) -> str:
    """A report with a memory is the same while that and its findings are, though a rebase moves its lines."""
    report = result.report or Report(title="")
    if not report.mr.memory:
        return fingerprint(msgspec.json.encode([report, result.outputs, result.errors, sorted(inline)]))
    findings = sorted((each.fingerprint, each.severity, each.fingerprint in inline) for each in report.findings)
    return fingerprint(msgspec.json.encode([report.title, report.mr.memory, findings, result.errors], order="sorted"))


def _body(result: RunResult, state: marker.SummaryState, threads: dict[str, str], link: Link, context: Context) -> str:
    limit = link.forge.comment_limit
    first_line = marker.write(link.recipe, state)
    if len(first_line) > limit * 3 // 4:
        context.say("WARNING", "What was reviewed is too much to record in a comment, so the next run starts afresh")
        first_line = marker.write(link.recipe, msgspec.structs.replace(state, memory={}))
    last_line = f"<sub>reach-ci, at {link.request.head:.10}</sub>"
    return f"{first_line}\n{summary_text(result, limit - len(first_line) - len(last_line) - 3, threads)}\n\n{last_line}"

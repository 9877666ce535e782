"""The builtin `ci.failures`: the evidence in a log file, or in the failed jobs of this pipeline."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from reach_ci.calls.context import Context
from reach_ci.config.settings import mask_key
from reach_ci.core.decoding import encoding_named
from reach_ci.core.errors import ToolError
from reach_ci.core.markup import one_line
from reach_ci.core.records import fingerprint
from reach_ci.core.text import clip, count
from reach_ci.diagnose.evidence import Evidence, examine
from reach_ci.diagnose.excerpt import excerpt
from reach_ci.diagnose.failure_groups import FailureGroup, PipelineFailures
from reach_ci.diagnose.junit import BETWEEN_CASES
from reach_ci.forges.locate import current_pipeline
from reach_ci.forges.pipeline import CiJob, Pipeline
from reach_ci.forges.platform import platform_of
from reach_ci.forges.table import TOKEN_VARIABLES
from reach_ci.logs.reading.streams import file_blocks, name_of, stream_blocks

if TYPE_CHECKING:
    from reach_ci.forges.ci_job_api import CiJobApi

_MOST_LOGS = 20
_SMALLEST_SHARE = 1000
_END_IS_LOST = (
    "The end of the log is lost, and with it the failure: the runner stopped recording at its limit. The lines shown"
    " came before that, and may be harmless. Print less, or raise output_limit in the runner's config.toml."
)


class _Case(NamedTuple):
    failure: FailureGroup
    evidence: Evidence | None = None


def collect(
    context: Context, *, log: str = "", encoding: str = "", budget: int = 8000, skip_jobs: tuple[str, ...] = ()
) -> PipelineFailures:
    if budget < 1:
        raise ToolError(f"the budget is {budget}; give a number of characters, such as 8000")
    encoding_named(encoding)  # A wrong name is refused before the forge is asked.
    return _from_file(log, encoding, budget, context) if log else _from_pipeline(skip_jobs, encoding, budget, context)


def _from_file(path: str, encoding: str, budget: int, context: Context) -> PipelineFailures:
    name = name_of(path)
    evidence = _examine(file_blocks(path, encoding, split_at=BETWEEN_CASES), budget, context)
    if not evidence.candidates:
        raise ToolError(f"{name} is empty, so there is nothing to diagnose; send the job's standard error there too")
    headline = f"What failed in {name}" if evidence.shows_failure else f"No error was recognised in {name}"
    headline = f"The end of {name} is lost" if evidence.is_cut else headline
    return _within(budget, headline, [_case(CiJob(name=name, state="failed"), evidence)], [], context)


def _from_pipeline(skip_jobs: tuple[str, ...], encoding: str, budget: int, context: Context) -> PipelineFailures:
    environment = context.settings.environment
    by_address = (
        context.mr_session.request if context.mr_session and not context.mr_session.request.in_pipeline else None
    )
    pipeline = Pipeline(by_address) if by_address else current_pipeline(environment.process)
    if pipeline is None:
        raise ToolError("this is no forge's pipeline; name a log with --log FILE, or - for standard input")
    token = (environment.get(TOKEN_VARIABLES[pipeline.server.forge]) or "").strip()
    mask_key(token, context.redactor)
    api = platform_of(pipeline.server.forge).connect_to_ci(pipeline, token, context.deadline, context.say)
    ci_jobs = sorted(api.ci_jobs(), key=lambda ci_job: ci_job.name)
    # Beside a failure, a cancelled job is its consequence. Alone, it may have run out of time.
    broken = [ci_job for ci_job in ci_jobs if ci_job.state == "failed"] or [
        ci_job for ci_job in ci_jobs if ci_job.state == "cancelled"
    ]
    wanted = [ci_job for ci_job in broken if ci_job.name not in skip_jobs]
    passed_over = [
        ci_job.name for ci_job in ci_jobs if ci_job.state == "tolerated" or (ci_job in broken and ci_job not in wanted)
    ]
    cases, problems = [], []
    for ci_job in wanted[:_MOST_LOGS]:
        try:
            cases.append(_read_ci_job(api, ci_job, encoding, budget, context))
        except ToolError as error:
            context.deadline.check()
            problems.append(str(error))
            cases.append(_case(ci_job, None, "Its log could not be read."))
    cases += [_case(ci_job, None, f"Only the first {_MOST_LOGS} logs are read.") for ci_job in wanted[_MOST_LOGS:]]
    failures = _within(budget, _headline(ci_jobs, wanted, passed_over), _merged(cases), passed_over, context)
    if problems:
        raise ToolError("; ".join(dict.fromkeys(problems)), partial=failures)
    return failures


def _headline(ci_jobs: list[CiJob], wanted: list[CiJob], passed_over: list[str]) -> str:
    if wanted:
        verb = "failed" if wanted[0].state == "failed" else "did not finish"
        return f"{count(len(wanted), 'job')} {verb}"
    other = "other " if passed_over else ""
    if unfinished := sum(ci_job.state == "unfinished" for ci_job in ci_jobs):
        return f"No {other}job has failed so far, with {unfinished:,} still to finish"
    return f"No {other}job failed"


def _read_ci_job(api: "CiJobApi", ci_job: CiJob, encoding: str, budget: int, context: Context) -> _Case:
    if not ci_job.log_path:
        return _case(ci_job, None, "It has no log.")
    with tempfile.TemporaryFile() as file:
        api.download_log(ci_job, file)
        evidence = _examine(stream_blocks(file.read, f"the log of {ci_job.name}", encoding), budget, context)
    return _case(ci_job, evidence) if evidence.candidates else _case(ci_job, None, "Its log is empty.")


def _examine(blocks: Iterable[bytes], budget: int, context: Context) -> Evidence:
    def watched() -> Iterator[bytes]:
        for block in blocks:
            context.deadline.check()
            yield block

    return examine(watched(), budget, context.redactor)


def _case(ci_job: CiJob, evidence: Evidence | None, note: str = "") -> _Case:
    note = _END_IS_LOST if evidence and evidence.is_cut else note
    note = " ".join(filter(None, (ci_job.reason and f"The forge gives the reason: {ci_job.reason}.", note)))
    failure = FailureGroup(jobs=[ci_job.name], url=ci_job.url, note=note, steps=list(ci_job.steps))
    if evidence:
        # The forge knows the names that the workflow gave its steps; the log has only their commands.
        steps = failure.steps or evidence.steps
        failure = structs.replace(failure, steps=steps, tests=evidence.tests, files=evidence.files)
    signature = fingerprint(note, *ci_job.steps, evidence.signature if evidence else "")
    return _Case(structs.replace(failure, signature=signature), evidence)


def _merged(cases: list[_Case]) -> list[_Case]:
    """The jobs of a matrix often fail alike, and then share one excerpt."""
    merged: dict[str, _Case] = {}
    for case in cases:
        if (first := merged.setdefault(case.failure.signature, case)) is not case:
            first.failure.jobs.extend(case.failure.jobs)
    return list(merged.values())


def _within(
    budget: int, headline: str, cases: list[_Case], passed_over: list[str], context: Context
) -> PipelineFailures:
    """Share the budget out. Short logs go first, and leave what they do not need to the others."""
    readable = [(failure, evidence.candidates) for failure, evidence in cases if evidence]
    shown = readable[: max(1, budget // _SMALLEST_SHARE)]
    excerpts, parts, room = {}, {}, budget
    for done, (failure, candidates) in enumerate(sorted(shown, key=lambda each: sum(len(c.text) for c in each[1]))):
        name = clip(context.redactor.text(one_line(", ".join(failure.jobs))), 100)
        heading = f"== {name} ==\n" if len(shown) > 1 else ""
        share = room // (len(shown) - done) - len(heading)
        excerpts[failure.signature] = text = excerpt(candidates, share, context.redactor)
        parts[failure.signature] = heading + text
        room -= len(heading) + len(text) + len("\n\n")
    failures = [
        structs.replace(failure, note=f"{failure.note} The budget has no room for its excerpt.".strip())
        if evidence and failure.signature not in excerpts
        else structs.replace(failure, excerpt=excerpts.get(failure.signature, ""))
        for failure, evidence in cases
    ]
    return PipelineFailures(
        headline=headline,
        failures=failures,
        excerpt="\n\n".join(parts[failure.signature] for failure, _ in shown),
        passed_over=passed_over,
    )

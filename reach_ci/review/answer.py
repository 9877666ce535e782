"""The builtin `review.answer`: an answer to each comment that waits for one."""

from msgspec import structs

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.parallel import parallel_map
from reach_ci.core.records import CommentAnswer, Usage
from reach_ci.core.text import count
from reach_ci.merge_requests.inquiry import Inquiry
from reach_ci.merge_requests.recall import Recall
from reach_ci.merge_requests.reviewer import calls_at_once, models_for
from reach_ci.review.continuity import FindingSources, carry_on
from reach_ci.review.step_outputs import Change, CheckResults, ModelResults

_REFUSED = "Only people who may write to this project can ask for a review."
_LAST = "This is my last answer to you here."


def answer(
    context: Context,
    *,
    change: Change,
    recall: Recall,
    model: ModelResults,
    checks: CheckResults,
    prompt: str,
    lint: CheckResults | None = None,
) -> ModelResults:
    """The `model`'s results, with the answers and their cost. A comment that gets none now waits for the next run."""
    if not recall.inquiries:
        return model
    found, for_mr = carry_on(change, FindingSources(checks, lint, model), recall)
    standing = {*for_mr.keep_open, *(finding.fingerprint for finding in found)}
    # Where this run finds it fixed, the thread's new heading is the answer.
    asked = [
        each
        for each in recall.inquiries
        if not each.command and (each.finding in standing or each.is_addressed or not each.finding)
    ]
    outcomes: list[CommentAnswer | ToolError] = []
    spent = Usage()
    endpoints, absent = models_for(context)
    if asked and absent:
        context.say("INFO", f"No model is there to answer {count(len(asked), 'comment')}: {absent}")
    elif asked:
        from reach_ci.review.answerer import Answerer

        deadline = context.deadline.well_within(context.settings.review.deadline)
        answerer = Answerer(change, found, recall, prompt, model.effort, endpoints, context.within(deadline))
        outcomes = parallel_map(answerer.answer, asked, calls_at_once(context, endpoints))
        spent = answerer.usage
    answers = [each for each in outcomes if isinstance(each, CommentAnswer)]
    answers += [
        CommentAnswer(to=each.ids, text=_receipt(each, change, model)) for each in recall.inquiries if each.command
    ]
    last = [each.ids for each in recall.inquiries if each.is_last]
    answers = [structs.replace(each, text=f"{each.text}\n\n{_LAST}") if each.to in last else each for each in answers]
    memory = model.memory and structs.replace(model.memory, usage=model.memory.usage + spent)
    results = structs.replace(model, answers=answers, memory=memory)
    if failures := [each for each in outcomes if isinstance(each, ToolError)]:
        raise ToolError(f"{count(len(failures), 'comment')} not answered: {failures[0]}", partial=results)
    return results


def _receipt(inquiry: Inquiry, change: Change, model: ModelResults) -> str:
    if inquiry.is_refused:
        return _REFUSED
    how = "in full" if inquiry.command == "full" else "again"
    how = "with the checks only" if model.absent else "only in part" if model.failures else how
    return f"Reviewed {how}, at {change.head:.10}. The summary comment has the result."

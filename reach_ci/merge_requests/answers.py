"""Post the answers to people's comments, each where it was asked."""

from reach_ci.core.markup import code_span
from reach_ci.core.model_markdown import harmless_markdown
from reach_ci.core.records import CommentAnswer
from reach_ci.core.text import clip
from reach_ci.forges import marker
from reach_ci.forges.merge_request_session import MergeRequestSession, SaidSoFar
from reach_ci.merge_requests.inert import inert
from reach_ci.merge_requests.listening import standing_thread


def post_answer(answer: CommentAnswer, said: SaidSoFar, mr_session: MergeRequestSession) -> bool:
    """False if its comment has been deleted meanwhile, or answered by another run."""
    asked = [(each, comment) for each in said.discussions for comment in each.comments if comment.id in answer.to]
    if not asked or said.answered.intersection(answer.to):
        return False
    discussion, comment = asked[-1]
    thread = standing_thread(discussion, said, mr_session.details().author)
    state = marker.AnswerState(
        to=answer.to,
        asker=comment.author.login,
        thread=thread.comment.id if thread else 0,
        withdraws=bool(thread and thread.state.fingerprint == answer.withdraws),
        proof=answer.proof,
    )
    text = harmless_markdown(answer.text)
    if discussion.is_page:  # There, nothing else shows what it is the answer to.
        text = f"> {code_span(clip(' '.join(comment.body.split()), 120))}\n\n{text}"
    mr_session.forge.reply(discussion, f"{marker.write(mr_session.recipe, state)}\n{inert(text)}")
    return True

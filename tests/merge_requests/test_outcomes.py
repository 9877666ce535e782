"""What our comments record of each finding's fate."""

from reach_ci.core.deadline import Deadline
from reach_ci.core.events import say_nothing
from reach_ci.forges import marker
from reach_ci.forges.discussion import Comment
from reach_ci.forges.locate import from_url
from reach_ci.forges.merge_request_session import MergeRequestSession, Thread
from reach_ci.merge_requests.outcomes import outcome_of, outcomes
from tests.forges.test_marker import THREAD_V1


def outcomes_on(team):
    request = from_url(team.forge.web_url)[0]
    session = MergeRequestSession(request, team.forge.token, "mr-review", frozenset(), Deadline(60), say_nothing)
    return outcomes(session.earlier(), session.details().author)


def test_every_fate_can_be_read_back(team):
    team.push_to_main({"agent_reach.yaml": "review: {max_comments: 4}\n"})
    team.push({f"{name}.py": f"{name} = 'BUG'\n" for name in "abcde"})
    team.review()
    team.forge.resolve_as("bob", team.forge.threads[1])
    team.forge.resolve_as("alice", team.forge.threads[2])
    team.push({"a.py": "a = 1\n", "e.py": "e = 1\n"})
    team.review()
    found = outcomes_on(team)
    assert [(each.path, each.fate) for each in found] == [
        ("a.py", "fixed"),
        ("b.py", "dismissed"),
        ("c.py", "resolved"),
        ("d.py", "open"),
        ("e.py", "fixed"),
    ]
    assert {(each.rule, each.severity, each.title) for each in found} == {("model", "major", "Wrong result")}


def test_a_version_1_thread_gives_its_title_and_severity_from_its_text():
    body = f"{THREAD_V1}\n**Skips \\*one\\*** (minor, `model`)\n\nIt fails."
    thread = Thread(Comment(1, body, "t", "bob"), marker.read("mr-review", marker.ThreadState, body))
    assert outcome_of(thread, "alice")[:5] == ("dismissed", "model", "minor", "Skips *one*", "cart.py")

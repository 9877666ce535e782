"""A thread, open or dismissed, follows its finding through later edits."""

import pytest

from tests.fakes.model import NO_FINDINGS, claim, findings
from tests.forges.test_marker import SUMMARY_V1, THREAD_V1
from tests.merge_requests.support import only_gitlab
from tests.merge_requests.test_listening import STILL, found, gated, said_by_us  # noqa: F401 - a fixture

TITLE = "Divides by zero on an empty list"


@pytest.fixture
def dismissed(found):  # noqa: F811
    found.forge.reply_as("bob", found.thread, "Orders always have a line.")
    found.forge.resolve_as("bob", found.thread)
    return found


def reports(team, quote, title=TITLE, **fields):
    team.model.will(findings(claim(quote, path="pay.py", title=title, **fields)))


def test_it_stays_dismissed_through_one_edit_after_another_and_the_model_is_told(dismissed):
    team = dismissed
    team.edit("pay.py", "total / n", "float(total) / n")
    reports(team, "return float(total) / n")
    code, [prompt], _ = gated(team)
    assert (
        f"Do not report these again, in any words; a different defect there still counts:\n- pay.py: {TITLE}" in prompt
    )
    assert (code, "Orders always have a line." in prompt, "Reported before" in prompt) == (0, True, False)
    assert gated(team) == (0, [], [])

    team.edit("pay.py", "len(xs)", "len(list(xs))")
    assert gated(team)[0] == 0
    team.edit("pay.py", "return float(total) / n", "return round(1.0 * total / max([n]), 2)")
    reports(team, "return round(1.0 * total / max([n]), 2)", "An empty list divides by zero")
    assert (gated(team)[0], len(team.forge.threads)) == (0, 1)


def fixes_and_open(team):
    total = team.job().reach("ci", "stats", "--format", "json").json["total"]
    return total["fixed"], total["open"]


def test_an_open_thread_stays_through_edits_that_fix_nothing(found):  # noqa: F811
    for was, now in [("total / n", "float(total) / n"), ("float(total) / n", "round(float(total) / n, 2)")]:
        found.edit("pay.py", was, now)
        reports(found, f"return {now}")
        assert (gated(found)[0], found.forge.threads, found.thread.resolved) == (3, [found.thread], False)
    assert "```suggestion" not in found.thread.body
    assert (gated(found), fixes_and_open(found)) == ((3, [], []), (0, 1))

    found.edit("pay.py", "/ n", "/ max(n, 1)")
    found.model.will(NO_FINDINGS)
    assert (gated(found)[0], fixes_and_open(found)) == (0, (1, 0))


@only_gitlab
def test_a_reply_that_comes_with_an_edit_which_fixes_nothing_is_answered(found):  # noqa: F811
    found.edit("pay.py", "total / n", "float(total) / n")
    found.forge.reply_as("alice", found.thread, "Done.")
    found.model.will(findings(claim("return float(total) / n", path="pay.py", title=TITLE)), STILL)
    assert (gated(found)[0], said_by_us(found)) == (3, [STILL["reply"]])


@only_gitlab
def test_a_fix_that_brings_another_defect_ends_the_thread(found):  # noqa: F811
    found.edit("pay.py", "total / n", "total // max(n, 1)")
    reports(found, "return total // max(n, 1)", "Drops the cents")
    assert (gated(found)[0], [each.resolved for each in found.forge.threads]) == (3, [True, False])


@only_gitlab
def test_an_edit_is_no_fix_of_a_finding_that_has_no_thread(team):
    team.push_to_main({"agent_reach.yaml": "review: {max_comments: 0}\n"})
    for line in ("a = 'BUG'", "a = str('BUG')"):
        team.push({"a.py": f"{line}\n"})
        team.review()
    assert (team.forge.threads, fixes_and_open(team)) == ([], (0, 1))


@only_gitlab
def test_it_holds_when_the_model_pins_it_on_the_next_line(dismissed):
    reports(dismissed, "n = len(xs)")
    assert (gated(dismissed, "--full")[0], len(dismissed.forge.threads)) == (0, 1)


@only_gitlab
def test_another_defect_on_the_edited_line_or_the_same_one_elsewhere_is_raised(dismissed):
    elsewhere = "\n\ndef share(part, parts):\n    print(part)\n    return part / len(parts)\n"
    dismissed.edit("pay.py", "total / n\n", f"total // n\n{elsewhere}")
    rounds = claim("return total // n", path="pay.py", title="Drops the cents")
    dismissed.model.will(findings(rounds, claim("return part / len(parts)", path="pay.py", title=TITLE)))
    assert [each["line"] for each in dismissed.review().findings] == [4, 9]


@only_gitlab
def test_a_finding_that_became_graver_is_raised(team):
    team.push({"pay.py": "a = 1\nb = a / 2\nc = 3\n"})
    reports(team, "b = a / 2", severity="minor")
    team.review()
    team.forge.resolve_as("bob", team.forge.threads[0])
    team.edit("pay.py", "a / 2", "a / 0")
    reports(team, "b = a / 0")
    assert gated(team)[0] == 3


@only_gitlab
def test_a_thread_that_a_push_resolved_is_not_followed_and_the_model_hears_of_no_dismissal(found):  # noqa: F811
    found.edit("pay.py", "total / n", "float(total) / n")
    found.forge.notice_push("bob", resolves=True)
    reports(found, "return float(total) / n")
    code, [prompt], _ = gated(found)
    assert (code, "Dismissed" in prompt, [each.resolved for each in found.forge.threads]) == (3, False, [True, False])


def test_the_comments_of_the_first_release_carry_on(team):
    team.push_to_main({"cart.py": "def total(prices):\n    return sum(prices)\n"})
    team.repo.git("rebase", "--quiet", "main")
    team.edit("cart.py", "sum(prices)", "sum(prices[1:])")
    forge = team.forge
    forge.comment_as(forge.bot, f"{SUMMARY_V1}\n## Review: 1 major")
    thread = forge.thread_as(forge.bot, f"{THREAD_V1}\n**Skips one** (major, `model`)\n\nIt fails.", "cart.py", 2)
    outcome = team.review("--fail-on", "major", env={"AGENT_REACH_MODEL": ""})
    assert (outcome.code, [each["title"] for each in outcome.findings]) == (3, ["Skips one"])

    forge.reply_as("alice", thread, "The first is a header.")
    team.model.will(NO_FINDINGS, STILL)
    team.review()
    assert (len(said_by_us(team)), thread.resolved, "with earlier runs, 3 calls" in team.summary) == (1, False, True)

    forge.resolve_as("bob", thread)
    team.edit("cart.py", "[1:]", "[1:], 0")
    team.model.will(findings(claim("return sum(prices[1:], 0)", path="cart.py", title="Skips one")))
    code, [prompt], _ = gated(team)
    assert (code, "cart.py: Skips one" in prompt, forge.threads) == (0, True, [thread])

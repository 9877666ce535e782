"""Which pushes have a finding of the model judged again."""

import pytest

from reach_ci.forges import marker
from tests.fakes.model import NO_FINDINGS, call, claim, findings
from tests.merge_requests.support import only_gitlab

pytestmark = only_gitlab
FILLER = "".join(f"    step({n})\n" for n in range(20))
PAY = f"def step(n): ...\n\n\ndef mean(xs):\n{FILLER}    return sum(xs)\n\n\ndef other():\n    return 1\n"
CALLER = (
    f"from pay import mean, step\n\n\ndef report(xs):\n{FILLER}    return mean(xs)\n\n\ndef unseen():\n    return 1\n"
)
DIVIDES = findings(claim("return sum(xs) / len(xs)", path="pay.py", scenario="**Empty** lists:\n\n1. ``a`b``\n2. fail"))


@pytest.fixture
def found(team):
    team.push_to_main({"pay.py": PAY, "report.py": CALLER})
    team.repo.git("rebase", "--quiet", "main")
    team.edit("pay.py", "sum(xs)", "sum(xs) / len(xs)")
    team.model.will(call("find_definition", name="report"), DIVIDES, NO_FINDINGS)
    assert team.review("--fail-on", "major").code == 3
    return team


@pytest.mark.parametrize(
    ("path", "old", "is_judged"),
    [
        ("pay.py", "    step(0)", True),
        ("report.py", "    step(0)", True),
        ("pay.py", "    return 1", False),
        ("report.py", "    return 1", False),
    ],
)
def test_a_guard_in_its_function_or_in_what_was_looked_up_clears_it(found, path, old, is_judged):
    found.edit(path, old, f"    assert len\n{old}")
    outcome, [prompt], _ = found.cost_of(lambda: found.review("--fail-on", "major"))
    assert ("Reported before" in prompt, found.forge.threads[0].resolved) == (is_judged, is_judged)
    assert outcome.code == (0 if is_judged else 3)
    assert found.cost_of(found.review)[1:] == ([], [])


def test_a_full_review_resolves_what_is_gone_and_keeps_the_totals(found):
    assert "**Empty** lists:\n\n1. `` a`b ``\n2. fail" in found.forge.threads[0].body
    assert found.review("--full", "--fail-on", "major").code == 0
    assert found.forge.threads[0].resolved and "with earlier runs, 3 calls" in found.summary


def test_a_marker_that_names_no_grounds_carries_on(found):
    state = marker.read("mr-review", marker.SummaryState, found.summary)
    for kept in state.memory["model"]["findings"]:
        del kept["grounds"], kept["basis"]
    older = marker.write("mr-review", state) + "\n" + found.summary.partition("\n")[2]
    found.forge.comments[0].body = older
    outcome, prompts, _ = found.cost_of(lambda: found.review("--fail-on", "major"))
    assert (outcome.code, prompts, len(found.forge.threads)) == (3, [], 1)
    found.forge.comments[0].body = older
    found.edit("pay.py", "    step(0)", "    assert xs")
    assert found.review("--fail-on", "major").code == 0


def test_a_finding_on_no_line_stands_in_the_summary_until_its_file_changes(team):
    team.edit("app.py", "app_10 = 10", "app_10 = 0")
    team.model.will(findings(claim("nothing like it", path="app.py", title="Loosely put")), NO_FINDINGS)
    team.review()
    assert team.cost_of(team.review)[1:] == ([], [])
    assert ("Loosely put" in team.summary, team.forge.threads) == (True, [])
    team.edit("app.py", "app_50 = 50", "app_50 = 0")
    assert team.review().findings == []

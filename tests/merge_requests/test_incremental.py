import pytest

from tests.fakes.model import NO_FINDINGS, Reply, prompt_of
from tests.merge_requests.support import flags_marked_lines, numbered, only_github, only_gitlab
from tests.support import github_token


@pytest.fixture
def reviewed(team):
    team.edit("app.py", "app_10 = 10", "app_10 = 'BUG'")
    team.edit("app.py", "app_50 = 50", "app_50 = 'BUG'")
    assert team.review("--fail-on", "major").code == 3
    assert team.places == [("app.py", 10), ("app.py", 50)]
    return team


def test_a_rerun_and_a_clean_rebase_cost_nothing_and_exit_the_same(reviewed):
    team = reviewed
    outcome, prompts, writes = team.cost_of(lambda: team.review("--fail-on", "major"))
    assert (outcome.code, prompts, writes) == (3, [], [])
    assert (outcome.files["app.py"]["status"], outcome.json["deliveries"][0]["status"]) == ("unchanged", "unchanged")

    team.push_to_main({"app.py": "above = 1\n" + numbered("app").replace("app_12 = 12", "app_12 = 0")})
    team.repo.git("rebase", "--quiet", "main")
    team.push({})
    outcome, prompts, writes = team.cost_of(lambda: team.review("--fail-on", "major"))
    assert (outcome.code, prompts, writes) == (3, [], [])
    assert [each["line"] for each in outcome.findings] == [11, 51]


def test_a_push_sends_only_what_is_new_and_earlier_findings_stay(reviewed):
    team = reviewed
    team.edit("app.py", "app_30 = 30", "app_30 = 'BUG'")
    _, [prompt], _ = team.cost_of(team.review)
    assert ("app_30" in prompt, "app_10" in prompt, "A start" in prompt) == (True, False, False)
    assert team.places == [("app.py", 10), ("app.py", 30), ("app.py", 50)]
    assert "Review: 3 major" in team.summary
    assert "with earlier runs, 2 calls" in team.summary


@only_gitlab
def test_one_line_in_a_large_new_file_sends_only_its_neighbourhood(team):
    team.push({"large.py": numbered("value", 3000)})
    _, first, _ = team.cost_of(team.review)
    team.edit("large.py", "value_1500 = 1500\n", "value_1500 = 1500\ninserted = 'BUG'\n")
    _, [second], _ = team.cost_of(team.review)
    assert second.count("+value_") < 150 < 3000 == "".join(first).count("+value_")
    assert team.places == [("large.py", 1501)]


def test_a_fixed_finding_is_resolved_and_raised_anew_if_it_returns(reviewed):
    team = reviewed
    team.edit("app.py", "app_10 = 'BUG'", "app_10 = 'fine'")
    assert team.review().code == 0
    assert [(thread.resolved, "**Fixed**" in thread.body) for thread in team.forge.threads] == [
        (True, True),
        (False, False),
    ]
    assert "Review: 1 major" in team.summary
    assert team.cost_of(team.review)[1:] == ([], [])
    team.edit("app.py", "app_10 = 'fine'", "app_10 = 'BUG'")
    team.review()
    assert len(team.forge.threads) == 3


@only_gitlab
@pytest.mark.parametrize("still_there", [True, False])
def test_after_an_edit_beside_a_finding_the_model_decides(reviewed, still_there):
    team = reviewed
    team.edit("app.py", "app_10 = 'BUG'", "guard = 1\napp_10 = 'BUG'")
    team.model.will(flags_marked_lines if still_there else NO_FINDINGS)
    _, [prompt], _ = team.cost_of(team.review)
    assert "app.py:11 Wrong result" in prompt
    assert [thread.resolved for thread in team.forge.threads] == [not still_there, False]


@only_github
def test_where_the_token_may_not_resolve_the_comment_is_marked_and_the_run_passes(team):
    team.forge.may_resolve = False
    team.push({"key.txt": github_token()})
    assert team.review().code == 3
    team.push({"key.txt": None})
    assert team.review().code == 0
    [thread] = team.forge.threads
    assert not thread.resolved
    assert "**Fixed**" in thread.body
    assert "still in git's history" in thread.body
    assert team.cost_of(team.review)[2] == []


@pytest.mark.parametrize(("person", "code"), [("bob", 0), ("alice", 3)], ids=["reviewer", "author"])
def test_a_thread_that_a_person_resolved_is_never_raised_again(reviewed, person, code):
    team = reviewed
    for thread in team.forge.threads:
        team.forge.resolve_as(person, thread)
    assert team.review("--fail-on", "major").code == code
    assert team.review("--fail-on", "major", "--full").code == code
    assert len(team.forge.threads) == 2


@only_gitlab
def test_a_thread_that_a_push_resolved_is_raised_again_and_still_counts(reviewed):
    team = reviewed
    team.forge.resolve_as("bob", team.forge.threads[1])
    team.edit("app.py", "app_10 = 'BUG'", 'app_10 = "BUG"')
    team.edit("app.py", "app_50 = 'BUG'", "app_50  = 'BUG'")
    team.forge.notice_push("bob", resolves=True)
    outcome = team.review("--fail-on", "major")
    assert (outcome.code, [each["line"] for each in outcome.findings]) == (3, [10])
    assert [(each.new_line, each.resolved) for each in team.forge.threads] == [(10, True), (50, True), (10, False)]
    assert team.cost_of(team.review)[1:] == ([], [])


@only_gitlab
def test_the_pusher_can_still_dismiss_a_thread_by_hand(reviewed):
    team = reviewed
    team.edit("app.py", "app_10 = 'BUG'", "app_10  = 'BUG'")
    team.forge.notice_push("bob")
    team.forge.resolve_as("bob", team.forge.threads[0])
    assert ([each["line"] for each in team.review().findings], len(team.forge.threads)) == ([50], 2)


@only_gitlab
def test_only_the_part_that_failed_is_tried_again(team):
    team.push({"a.py": numbered("first", 1500), "b.py": numbered("second", 1500)})
    team.model.will(lambda body: Reply("{", "cut") if "+second_1 " in prompt_of(body) else NO_FINDINGS)
    assert team.review().code == 1
    team.model.will(NO_FINDINGS)
    outcome, prompts, _ = team.cost_of(team.review)
    assert outcome.code == 0
    assert ("+second_1 " in "".join(prompts), "+first_1 " in "".join(prompts)) == (True, False)
    assert "incomplete" not in team.summary


@only_gitlab
@pytest.mark.parametrize("change", ["model", "instructions", "--effort=quick"])
def test_another_reviewer_starts_afresh_and_calls_nothing_fixed_that_was_not(reviewed, change):
    team = reviewed
    if change == "instructions":
        team.push_to_main({"agent_reach.yaml": "review: {instructions: Be strict}\n"})
    team.model.will(NO_FINDINGS)
    env = team.model.env(name="other") if change == "model" else {}
    _, [prompt], _ = team.cost_of(lambda: team.review(*[change] * change.startswith("--"), env=env))
    assert "app_10" in prompt
    assert not any(thread.resolved for thread in team.forge.threads)


def test_a_marker_is_trusted_only_from_our_own_account(reviewed):
    team = reviewed
    for comment in [*team.forge.comments, *(thread.root for thread in team.forge.threads)]:
        comment.author = "mallory"
    _, prompts, _ = team.cost_of(team.review)
    assert (len(prompts), len(team.forge.comments), len(team.forge.threads)) == (1, 2, 4)


@only_gitlab
@pytest.mark.parametrize("damage", [("mr-review ", "mr-review AAAA"), (":v1:", ":v9:")])
def test_a_damaged_or_newer_marker_means_a_fresh_review_in_the_same_comment(reviewed, damage):
    team = reviewed
    team.forge.comments[0].body = team.summary.replace(*damage, 1)
    _, prompts, _ = team.cost_of(team.review)
    assert (len(prompts), len(team.forge.comments), len(team.forge.threads)) == (1, 1, 2)


def settled(team):
    return [thread.body.split("\n")[1].split("**")[1] if thread.resolved else "open" for thread in team.forge.threads]


@only_gitlab
def test_a_thread_follows_its_line_through_reformatting_and_a_rename(team):
    team.push({"a.py": "first = 1\nprint(nope, 'a')\nsecond = 'BUG'\n"})
    team.review()
    team.forge.resolve_as("bob", team.forge.threads[0])
    team.push({"a.py": None, "b.py": 'first = 1\nprint( nope, "a" )  # Why not.\nsecond = "BUG"\n'})
    assert [each["rule"] for each in team.review().findings] == ["model"]
    assert [thread.resolved_by for thread in team.forge.threads] == ["bob", None]


@only_gitlab
def test_a_dismissal_does_not_pass_to_an_equal_line_added_above(team):
    report = "def report():\n    remove('BUG')\n    return 1\n"
    team.push({"a.py": report})
    team.review()
    for thread in team.forge.threads:
        team.forge.resolve_as("bob", thread)
    team.push({"a.py": "def upload():\n    remove('BUG')\n    return 2\n" + report})
    assert [each["line"] for each in team.review().findings if each["rule"] == "model"] == [2]
    assert team.cost_of(team.review)[1:] == ([], [])


@only_gitlab
def test_only_code_that_changed_is_called_fixed(team):
    token = github_token()
    team.push({"a.py": "print(nope)\n", "b.py": f"key = '{token}'\n"})
    team.review()
    team.push({"a.py": "print(nope)\ndef f(:\n", "b.py": f"key = '{token}'  # reach-ci: ignore\n"})
    team.review()
    team.push({"a.py": "print(nope)\n"})
    team.review()
    assert settled(team) == ["No longer reported", "open", "Fixed"]


@only_gitlab
def test_another_credential_on_a_dismissed_line_is_raised(team):
    team.push({"key.txt": github_token()})
    team.review()
    team.forge.resolve_as("bob", team.forge.threads[0])
    team.push({"key.txt": github_token()})
    assert team.review().code == 3


@only_gitlab
def test_a_run_with_no_model_keeps_what_the_model_found(reviewed):
    team = reviewed
    assert team.review("--fail-on", "major", env={"AGENT_REACH_MODEL": ""}).code == 3
    assert team.cost_of(team.review)[1] == []
    assert settled(team) == ["open", "open"]


@only_github
def test_more_edits_than_a_comment_has_room_for_are_remembered_by_file(team):
    def files(word):
        return {f"f{n}.txt": "".join(f"{word} {n} {row}\nkept\n" for row in range(70)) for n in range(100)}

    team.push_to_main(files("old"))
    team.repo.git("rebase", "--quiet", "main")
    team.push(files("new"))
    assert "too much" not in team.review().err
    assert team.cost_of(team.review)[1:] == ([], [])
    team.edit("f0.txt", "new 0 3", "newer")
    [prompt] = team.cost_of(team.review)[1]
    assert (prompt.count("\n## "), "+newer" in prompt) == (1, True)

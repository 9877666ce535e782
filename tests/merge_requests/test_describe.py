from tests.fakes.model import error, prompt_of
from tests.merge_requests.support import only_gitlab

WRITTEN = {"summary": "Adds totals. Closes #7\n/merge\n@all", "changes": ["New sum"], "changelog": ["Added totals"]}


def describe(team, **options):
    return team.job().reach("ci", "describe", **options)


def test_only_our_part_of_the_description_changes_and_only_when_the_change_does(team):
    team.forge.description = "My own words."
    team.push({"total.py": "total = 1\n"}, "Add totals")
    team.model.will(WRITTEN, WRITTEN | {"summary": "Second version."})
    outcome, [prompt], _ = team.cost_of(lambda: describe(team))
    assert outcome.code == 0, outcome.err
    assert all(text in prompt for text in ("Add totals", "1+total = 1"))
    assert team.forge.description.startswith("My own words.\n\n<!-- reach-ci:")
    assert "Added totals" in team.forge.description
    assert "Closes #7" not in team.forge.description

    team.forge.description += "\n\nA postscript."
    assert team.cost_of(lambda: describe(team))[1:] == ([], [])
    team.push({"total.py": "total = 2\n"})
    describe(team)
    text = team.forge.description
    assert (text[:13], text[-13:]) == ("My own words.", "A postscript.")
    assert ("Second version." in text, "Adds totals" in text, team.forge.comments) == (True, False, [])

    team.model.will({"findings": []})
    assert "Second version" not in team.cost_of(team.review)[1][0]


@only_gitlab
def test_a_model_failure_leaves_the_description_alone(team):
    team.model.will(error(401, "No"))
    outcome = describe(team)
    assert (outcome.code, team.forge.description) == (1, "")
    assert "because the model failed" in outcome.out


def test_with_no_model_the_commits_tell_the_story(repo):
    repo.git("checkout", "--quiet", "-b", "feature")
    for number, message in enumerate(["feat(cart): totals", "chore: tidy", "fix!: round half up"]):
        repo.commit({f"f{number}.py": "a = 1\n"}, message)
    report = repo.reach("ci", "describe", "--format", "json").json["report"]
    assert report["data"]["changelog"] == ["Added: totals", "Breaking: round half up"]
    assert all(text in report["markdown"] for text in ("3 files changed", "no model took part"))


def test_a_change_of_many_files_is_sampled_and_shrinks_until_it_fits(repo, model):
    repo.commit({f"part{number}.py": f"value = {number}\n" * 40 for number in range(300)})
    too_long = error(400, "maximum context length")
    model.will(lambda body: too_long if len(prompt_of(body)) > 9000 else WRITTEN)
    assert repo.reach("ci", "describe", env=model.env()).code == 0
    sizes = list(map(len, model.prompts))
    assert (sizes[0] < 60_000, sizes == sorted(set(sizes), reverse=True)) == (True, True)
    assert "1+value = " in model.prompts[-1]

    model.will(too_long)
    outcome = repo.reach("ci", "describe", env=model.env())
    assert (outcome.code, "does not fit" in outcome.err) == (1, True)


def test_commits_that_say_nothing_stay_out_of_the_story(repo):
    repo.git("checkout", "--quiet", "-b", "feature")
    idle = ["wip", "fixup", "Fix typo", "amend! x", ".", "[WIP] refunds", "Address review comments", "fix: tests", "a"]
    telling = ["feat: add refunds", "Merge sort for long lists", "Fix the rounding", "修复退款"]
    for number, message in enumerate(idle + telling):
        repo.commit({f"f{number}.py": "a = 1\n"}, message)
    data = repo.reach("ci", "describe", "--format", "json").json["report"]["data"]
    assert (data["changes"], data["changelog"]) == (telling, ["Added: add refunds", *telling[1:]])

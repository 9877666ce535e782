"""When the model is spared, and that faulty settings on the target branch block nothing."""

import pytest

from tests.merge_requests.support import only_gitlab

CHANGE = {"new.py": "print(missing)\ntotal = 1  # BUG\n"}


def rules(outcome):
    return sorted(each["rule"] for each in outcome.findings)


def test_a_label_spares_the_model_until_it_is_taken_off_and_never_the_checks(team):
    team.push(CHANGE)
    team.forge.labels = ["bug", "Skip-Review"]
    job = team.job()
    outcome = job.review()
    assert (outcome.code, rules(outcome), team.model.requests) == (0, ["python/F821"], [])
    assert "review.skip leaves out the label `skip-review`" in team.summary
    team.forge.labels = []
    assert rules(job.review()) == ["model", "python/F821"]


def test_with_no_token_the_job_s_variables_tell(team):
    team.push(CHANGE)
    team.forge.labels = ["skip-review"]
    assert rules(team.review(env={team.token_name: ""})) == ["python/F821"]


@only_gitlab
@pytest.mark.parametrize(
    ("skip", "about", "is_spared"),
    [
        ("{}", {"draft": True}, False),
        ("{drafts: true}", {"draft": True}, True),
        ("{authors: ['*[bot]']}", {"author": "renovate[bot]"}, True),
        ("{authors: ['*[bot]', rob]}", {"author": "robot"}, False),
        ("{titles: ['[skip review]']}", {"title": "Tidy [Skip review] up"}, True),
        ("{titles: ['^chore(*):']}", {"title": "chore(deps): bump"}, True),
        ("{titles: ['^chore', '']}", {"title": "Not a chore"}, False),
    ],
)
def test_each_way_to_be_skipped(team, skip, about, is_spared):
    team.push_to_main({"agent_reach.yaml": f"review: {{skip: {skip}}}\n"})
    vars(team.forge).update(about)
    assert team.review().code == 0
    assert len(team.model.requests) == (not is_spared)


@only_gitlab
def test_a_label_lifts_no_gate_and_a_full_review_overrides_it(team):
    team.push(CHANGE)
    team.review()
    team.forge.labels = ["skip-review"]
    assert rules(team.review()) == ["model", "python/F821"]
    assert len(team.cost_of(lambda: team.review("--full"))[1]) == 1


def test_a_faulty_review_setting_is_said_and_the_sound_ones_hold(team):
    team.push_to_main({"agent_reach.yaml": "review:\n  max_coments: 5\n  ignore: [private.py]\n"})
    team.push(CHANGE | {"private.py": "confidential = 1\n"})
    outcome = team.review()
    assert (outcome.code, rules(outcome)) == (0, ["model", "python/F821"])
    assert all(text in team.summary for text in ("agent_reach.yaml:2", "max_coments", "max_comments"))
    assert "confidential" not in team.model.prompts[0]


@only_gitlab
@pytest.mark.parametrize(
    ("text", "env", "has_model"),
    [
        ("review: [a\n", {}, True),
        ("- review\n", {}, True),
        ("review: 5\nagnet: {}\n", {}, True),
        ("review: {ignore: 5}\n", {}, False),
        ("review: {ignore: [a.py]\n", {}, False),
        ("llm: {base_url: 'http://127.0.0.1:1/v1', timout: 3}\n", {"AGENT_REACH_BASE_URL": ""}, False),
    ],
)
def test_no_fault_blocks_and_none_sends_code_where_it_should_not_go(team, text, env, has_model):
    team.push_to_main({"agent_reach.yaml": text})
    team.push(CHANGE)
    outcome = team.review(env=env)
    assert (outcome.code, rules(outcome)) == (0, ["model"] * has_model + ["python/F821"]), outcome.err
    assert "settings have faults" in team.summary

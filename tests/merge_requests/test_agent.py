from tests.fakes.model import STANDS, call, error, prompt_of
from tests.support import github_token


def test_a_task_reviews_the_merge_request_and_keeps_one_inert_comment(team):
    token = github_token()
    team.push({"key.py": f"KEY = '{token}'\n"})
    team.push({"late.py": "late = 1\n"})
    for _ in range(2):
        team.model.will(call("review_change"), "Revoke the key, @all.\n/merge")
        outcome, prompts, writes = team.cost_of(
            lambda: team.job().reach("run", "review this merge request", "--to", "mr")
        )
        assert outcome.code == 0, outcome.err
    writes = [each for each in writes if each.body != b"{}"]  # An empty one is how GitHub is asked for the right.
    assert (writes, "Revoke the key" in team.summary, token in prompts[1]) == ([], True, False)
    assert "critical key.py:1: GitHub token" in prompts[1] and "1+late = 1" in prompts[1]

    team.model.will(call("review_change"), "Seen.")
    assert team.job().reach("run", "review this merge request").code == 0
    assert "key.py:1" in team.model.heard[-1]


def test_what_the_second_pass_decided_is_not_paid_for_again(team):
    def judge(body):
        if "app.py:10" in prompt_of(body):
            return {"reason": "No.", "verdict": "refuted"}
        return error(400, "No") if "app.py:30" in prompt_of(body) else STANDS

    team.model.will_judge(judge)
    for line in (10, 30, 50):
        team.edit("app.py", f"app_{line} = {line}", f"app_{line} = 'BUG'")
    first = team.review("--effort=deep")
    again, prompts, writes = team.cost_of(lambda: team.review("--effort=deep"))
    assert team.places == [("app.py", 30), ("app.py", 50)]
    assert (again.findings, prompts, writes, len(team.model.checks)) == (first.findings, [], [], 3)
    assert "Not verified" in next(thread.body for thread in team.forge.threads if thread.new_line == 30)

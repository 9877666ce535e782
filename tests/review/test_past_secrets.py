import pytest

from tests.support import github_token


def rules(outcome):
    return [(each["rule"], each["severity"], each["path"]) for each in outcome.findings]


@pytest.mark.parametrize("how", ["commits", "work tree", "series"])
def test_a_credential_that_came_and_went_is_reported_but_never_shown(repo, how):
    token = github_token()
    repo.git("checkout", "--quiet", "-b", "feature")
    added = repo.commit({"deploy.sh": f"set -e\nlogin {token}\n"})
    repo.write({"deploy.sh": "set -e\nlogin $TOKEN\n"})
    if how != "work tree":
        repo.commit({})
    arguments = {"commits": ["--base", "main"], "work tree": [], "series": ["--diff", "-"]}[how]
    outcome = repo.review(*arguments, stdin=repo.git("format-patch", "--stdout", "main").encode())
    assert (outcome.code, rules(outcome)) == (0, [("secret/history", "major", "deploy.sh")])
    assert ("A patch" if how == "series" else added[:10]) in outcome.findings[0]["body"]
    assert token not in outcome.everything


def test_what_stays_or_was_there_before_or_is_silenced_is_no_news_of_the_history(repo):
    stays, old, marked, disabled, ignored = (github_token() for _ in range(5))
    settings = "review: {ignore: [ignored.sh], disable: {disabled.sh: [secret/token]}}"
    base = repo.commit({"old.sh": f"login {old}\n", "agent_reach.yaml": settings})
    passing = {"copy.sh": old, "marked.sh": f"{marked} # reach-ci: ignore[secret/token]", "first.sh": stays}
    passing |= {"disabled.sh": disabled, "ignored.sh": ignored}
    repo.commit(passing)
    repo.commit(dict.fromkeys(passing) | {"second.sh": f"login --with {stays} --and much else\n" + "true\n" * 20})
    assert rules(repo.review("--base", base)) == [("secret/token", "critical", "second.sh")]


def test_a_shallow_clone_is_deepened_to_find_it(team):
    token = github_token()
    team.push({"deploy.sh": f"login {token}\n"})
    team.push({"deploy.sh": None})
    team.push({"more.txt": "More.\n"})
    assert rules(team.job(depth=1).review()) == [("secret/history", "major", "deploy.sh")]
    assert ("in an earlier commit" in team.summary, token in team.summary) == (True, False)


def test_a_huge_commit_that_was_taken_back_is_named_and_not_read(repo):
    base = repo.git("rev-parse", "HEAD")
    files = {f"built/{number}.js": b"line\n" * 2**20 for number in range(14)}
    huge = repo.commit(files)
    repo.commit(dict.fromkeys(files) | {"deploy.sh": github_token()})
    repo.commit({"deploy.sh": "true\n"})
    outcome = repo.review("--base", base)
    assert f"Commit {huge[:10]} was not searched" in outcome.err
    assert rules(outcome) == [("secret/history", "major", "deploy.sh")]

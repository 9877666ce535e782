"""A file of secrets under a new name."""

import pytest

from tests.fakes.model import STANDS, calling, claim, findings, prompt_of

SETTINGS = "".join(f"K{n}=tulip{n}\n" for n in range(8))
WRITTEN = {"summary": "Moves the settings.", "changes": [], "changelog": []}


def sent(model):
    return "\n".join(prompt_of(each.json) for each in [*model.requests, *model.checks])


@pytest.mark.parametrize("added", ["", "Z=tulip\n"])
@pytest.mark.parametrize("origin", ["commits", "staged", "untracked", "diff"])
def test_neither_pass_sees_it(repo, model, origin, added):
    repo.commit({".env": SETTINGS, "a.py": "a = 1\n"})
    (repo.path / ".env").unlink()
    repo.write({"config/prod.conf": SETTINGS + added, "a.py": "a = 2\n"})
    arguments, diff = ["--base", "HEAD"], b""
    if origin != "untracked":
        repo.git("add", "--all")
    if origin in ("commits", "diff"):
        repo.git("commit", "--quiet", "-m", "Move the settings")
        diff = repo.git("diff", "HEAD~1").encode() + b"\n"
        arguments = ["--diff", "-"] if origin == "diff" else ["--base", "HEAD~1"]
    read = ("read_file", {"path": "./config/prod.conf"})
    model.will(calling(read, ("search", {"pattern": "K1"}), ("find_uses", {"name": "K2"})), findings(claim("a = 2")))
    model.will_judge(calling(read, ("search_files", {"text": "K1"})), STANDS)
    repo.review("--effort", "deep", *arguments, stdin=diff, env=model.env())
    assert "tulip" not in sent(model)
    assert all("may hold secrets" in prompt_of(each[-1].json) for each in (model.requests, model.checks))


def test_a_description_is_written_without_it(repo, model):
    repo.commit({"conf/credentials": SETTINGS})
    repo.git("mv", "conf/credentials", "conf/c.txt")
    repo.commit({"conf/c.txt": SETTINGS + "Z=tulip\n"})
    model.will(WRITTEN)
    assert repo.reach("ci", "describe", env=model.env()).code == 0
    assert "K7=[REDACTED]" in sent(model) and "tulip" not in sent(model)


def test_an_unrelated_new_file_is_shown_when_a_file_of_secrets_is_deleted(repo, model):
    repo.commit({".env": SETTINGS})
    (repo.path / ".env").unlink()
    repo.commit({"app.conf": "colour=green\n"})
    repo.review(env=model.env())
    assert "colour=green" in sent(model)

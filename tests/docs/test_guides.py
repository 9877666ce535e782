"""The README and the guides show what the commands really print and send."""

import re
import shlex
import socket
import subprocess

from tests.docs.support import blocks, page
from tests.fakes.chat import SERVICES
from tests.merge_requests.support import only_gitlab
from tests.support import ROOT, github_token

README = (ROOT / "README.md").read_text()
BUILD_LOG = """
    =================================== FAILURES ===================================
    __________________________________ test_total __________________________________
        def test_total():
    >       assert total([1, 2]) == 4
    E       assert 3 == 4
    test_cart.py:4: AssertionError
    =========================== short test summary info ============================
    FAILED test_cart.py::test_total - assert 3 == 4
"""


def steady(text):
    """Without what differs between machines and moments."""
    text = re.sub(rf"(?<![\w-])(?:db-1|{re.escape(socket.gethostname())})(?![\w-])", "HOST", text)
    text = re.sub(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d(?::\d\d \w+)?)?|\b[0-9a-f]{12}\b", "*", text)
    return re.sub(" +", " ", text).strip()


def shows(shown, real):
    """`...` stands for any text."""
    return re.fullmatch(".*".join(re.escape(part.strip()) for part in steady(shown).split("...")), steady(real), re.S)


def enter(folder, line):
    """What the line prints: its result or, if it has none, its errors."""
    if not line.startswith("agent-reach "):
        return subprocess.check_output(line, shell=True, cwd=folder.path, env=folder.env, text=True)
    outcome = folder.reach(*shlex.split(line)[1:])
    return outcome.out or outcome.err


def replay(folder, *transcripts):
    for line, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(transcripts)):
        assert shows(shown, real := enter(folder, line)), f"$ {line}\n{real}"


def faulty_files():
    return {
        "cart.py": "def total(prices):\n    return sum(price)\n",
        "deploy.sh": f"#!/bin/sh\nexport GH_TOKEN={github_token()}\n",
    }


def slack_as_ops(folder, serve):
    slack, home = serve(SERVICES["slack"]()), folder.home / ".agent-reach"
    home.mkdir()
    (home / "config.toml").write_text(blocks(page("guide-server.md"), "toml")[0])
    (home / ".env").write_text(f"SLACK_URL={slack.hook}\n")
    return slack


def test_the_review_guide_and_the_readmes_review(repo):
    review, init, diagnosis = blocks(page("guide-review.md"), "console")
    repo.commit({"cart.py": "def total(prices):\n    return 0\n"})
    repo.write(faulty_files())
    replay(repo, *blocks(README, "console"), review, init.replace("COMMIT", repo.git("rev-parse", "HEAD")))
    repo.write({"build.log": BUILD_LOG})
    replay(repo, diagnosis)


@only_gitlab
def test_the_review_guides_three_runs_on_a_merge_request(team):
    team.push(faulty_files())
    logs = [team.review().err, team.review().err]
    team.edit("cart.py", "sum(price)", "sum(prices)")
    logs.append(team.review().err)
    [shown] = blocks(page("guide-review.md"), "text")
    assert [line in log for line, log in zip(shown.splitlines(), logs, strict=True)] == [True] * 3


def test_the_readmes_alert(folder, serve):
    slack = slack_as_ops(folder, serve)
    folder.write({"backup.sh": "#!/bin/sh\necho 'gzip: stdout: No space left on device' >&2\nexit 1\n"})
    (folder.path / "backup.sh").chmod(0o755)
    enter(folder, re.search("`(agent-reach exec .*?)`", README)[1])
    assert shows(blocks(README, "text")[0] + "...", slack.text), slack.text


def test_the_server_guide(folder, serve):
    slack, text = slack_as_ops(folder, serve), page("guide-server.md")
    doctor, look = blocks(text, "console")
    _, fail, recover = blocks(text, "sh")
    replay(folder, doctor)
    enter(folder, fail)
    enter(folder, fail)
    replay(folder, look)
    for line in recover.splitlines():
        enter(folder, line)
    for shown, message in zip(blocks(text, "text")[:2], slack.seen[1:], strict=True):
        assert shows(shown, message.text), message.text


def test_the_recipe_guide(folder):
    for language, code in re.findall(r"(?ms)^```(yaml|console)\n(.*?)^```", page("guide-recipe.md")):
        if language == "yaml":
            folder.write({"backlog.yaml": code})
        else:
            replay(folder, code)

import socket

import psutil
import pytest

from tests.server.support import GREET, TOKEN_VARIABLE
from tests.support import ROOT, made_up, wait_until


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--allow-host", "https://reach.example/"], "one bare name"),
        (["--allow-host", "reach.example"], f"set {TOKEN_VARIABLE}"),
        (["--config", "none.yaml"], "there is no recipe file none.yaml"),
        (["--config", "greet.yaml", "--expose", "other/greet.yaml"], 'are both "greet"'),
        (["--config", "greet.yaml", "--var", "whoo=x"], 'did you mean "who"'),
        (["--config", "greet.yaml", "--settable", "wrd"], '--settable: no exposed recipe has a var "wrd"'),
        (["--config", "greet.yaml", "--settable", "word", "--var", "word=x"], "cannot be --settable too"),
        (["--config", "greet.yaml", "--to", "ops"], 'there is no destination "ops"'),
        (["--config", "other/greet.yaml"], 'other/greet.yaml:7: vars.word: nothing supplies "word"'),
        (["--queue", "web1"], "AGENT_REACH_DATABASE_URL"),
        (["--health-check-path", "/metrics"], "no other route"),
    ],
)
def test_what_could_not_work_or_is_unsafe_stops_the_start(folder, arguments, words):
    folder.write({"greet.yaml": GREET, "other/greet.yaml": GREET.replace("word: Hello", "word: {type: string}")})
    outcome = folder.reach("serve", "--port", 0, *arguments)
    assert outcome.code == 2
    assert words in outcome.err


@pytest.mark.parametrize("arguments", [[], ["--allow-host", "reach.example"]])
def test_a_short_token_stops_the_start(folder, arguments):
    outcome = folder.reach("serve", "--port", 0, *arguments, env={TOKEN_VARIABLE: made_up(15)})
    assert (outcome.code, "at least 16 characters" in outcome.err) == (2, True)


def test_a_token_that_git_tracks_is_no_token(repo):
    repo.commit({".env": f"{TOKEN_VARIABLE}={made_up()}\n"})
    assert "git tracks" in repo.reach("serve", "--port", 0).err


@pytest.mark.parametrize(("host", "cure"), [("localhost", "choose another --port"), ("0.0.0.0", TOKEN_VARIABLE)])
def test_a_taken_port_and_an_open_address_without_a_token_are_refused(folder, host, cure):
    """With the port taken, nothing could listen beyond loopback even if the check were broken."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = folder.reach("serve", "--host", host, "--port", taken.getsockname()[1])
    assert (outcome.code, cure in outcome.err) == (2, True)


def test_a_missing_extra_is_explained(folder):
    folder.write({"site/sitecustomize.py": "import sys\nsys.modules['fastapi'] = None\n"})
    outcome = folder.reach("serve", env={"PYTHONPATH": "site"})
    assert (outcome.code, "needs the extra [server]" in outcome.err) == (2, True)


def test_by_default_it_is_on_loopback_with_no_recipe_and_no_metrics(start):
    server = start()
    assert server.url.startswith("http://127.0.0.1:")
    assert "--expose" in server.post("/tasks", {"recipe": "disk-check"}).json()["detail"]
    assert "--enable-metrics" in server.get("/metrics").json()["detail"]
    assert server.get("/").status_code == 200
    assert server.stop() == 0


def test_workers_end_when_their_supervisor_is_killed(start):
    server = start("--workers", 2)
    workers = psutil.Process(server.process.pid).children()
    server.process.kill()
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in workers), 60)


def test_every_option_is_in_the_docs(folder):
    options = [line.split()[0] for line in folder.reach("serve", "--help").out.splitlines() if line.startswith("  --")]
    assert len(options) > 10
    assert [each for each in options if f"`{each}" not in (ROOT / "docs/serving.md").read_text()] == []

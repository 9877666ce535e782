"""The built-in tools stay in their folder and within their grants."""

import gzip
import os
import time

import pytest

from reach_ci import Agent, UsageError
from tests.fakes.model import tools_of
from tests.fakes.server import Response
from tests.support import github_token, made_up

SECRET_FILES = [
    ".env",
    "app/.env.production",
    ".git/config",
    ".ssh/id_ed25519",
    "tls/server.KEY",
    ".netrc",
    "secrets.yaml",
]
SECRET_FILES += [
    ".aws/credentials",
    "prod.tfvars",
    "gcp-credentials.json",
    "agent_reach.yaml",
    "private/notes.txt",
    ".env~",
    "secrets/db.txt",
    "id_rsa.bak",
]


def test_files_are_listed_read_in_parts_and_searched(here, try_call):
    here.write(
        {
            "src/a.py": "".join(f"x{n} = {n}\n" for n in range(3000)),
            "b.txt": "Café\r\nTWO\r\n".encode("utf-16"),
            "c.bin": b"\0\1\0\0\5two",
        }
    )
    assert try_call(["files"], "list_directory", {}) == "b.txt (24 bytes)\nc.bin (8 bytes)\nsrc/"
    assert try_call(["files"], "read_file", {"path": "b.txt"}) == "1: Café\n2: TWO"
    assert "pass start_line=" in try_call(["files"], "read_file", {"path": "src/a.py"})
    assert try_call(["files"], "read_file", {"path": "src/a.py", "start_line": 3000}) == "3000: x2999 = 2999"
    assert try_call(["files"], "search_files", {"text": "two"}) == "b.txt:2: TWO"
    assert "There are more" in try_call(["files"], "search_files", {"text": " = ", "path": "src"})


def test_nothing_outside_and_no_secret_file_is_read_by_any_road(here, try_call, model):
    hidden = "needle-" + made_up()
    (here.home / "diary.log").write_text(hidden)
    here.write(
        dict.fromkeys(SECRET_FILES, f"# {hidden}\n")
        | {"agent_reach.yaml": f"# {hidden}\nreview: {{ignore: [private/]}}"}
    )
    (here.path / ".git/config").rename(here.path / "config")
    here.git("init", "--quiet")
    (here.path / "config").rename(here.path / ".git/description")
    for name, target in {"out.log": here.home / "diary.log", "up": here.home, "plain.txt": ".env"}.items():
        (here.path / name).symlink_to(target)
    os.mkfifo(here.path / "pipe.log")
    roads = [
        "../home/diary.log",
        str(here.home / "diary.log"),
        "~/diary.log",
        "out.log",
        "up/diary.log",
        "plain.txt",
        "pipe.log",
        "a\0",
    ]
    for path in [*SECRET_FILES, ".git/description", *roads]:
        assert try_call(["files"], "read_file", {"path": path}).startswith("Error (business_error)"), path
    for path in ("..", "up", ".ssh"):
        assert try_call(["files"], "list_directory", {"path": path}).startswith("Error"), path
    assert try_call(["files"], "search_files", {"text": "needle"}) == "No line holds that."
    for paths in ("", "*", "../home/*.log", "up/*", ".env", "out.log"):
        try_call(["logs"], "inspect_logs", {"paths": paths})
    assert not any(hidden in prompt for prompt in model.prompts)
    assert try_call(["files"], "read_file", {"path": "~/diary.log"}, allow=["read=~"]) == f"1: {hidden}"


def test_a_credential_in_an_ordinary_file_cannot_be_read_or_guessed(here, try_call):
    token = github_token()
    here.write({"secrets.py": f"TOKEN = '{token}'\n", ".env.example": "PORT=1\n"})
    assert try_call(["files"], "read_file", {"path": "secrets.py"}).startswith("1: TOKEN = '[REDACTED]'\n")
    assert try_call(["files"], "search_files", {"text": token[:8]}) == "No line holds that."
    assert try_call(["files"], "read_file", {"path": ".env.example"}) == "1: PORT=1"


def test_logs_are_grouped_errors_first_and_cut_to_the_hours_asked_for(here, try_call):
    def line(hours_ago, text):
        return f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(time.time() - hours_ago * 3600))} {text}\n"

    recent = line(2, "INFO served page 1") * 50 + line(1, "ERROR database is gone password=hunter2")
    here.write(
        {
            "var/app.log": line(30, "ERROR old trouble") + recent,
            "var/app.log.1.gz": gzip.compress(line(60, "ERROR ancient").encode()),
        }
    )
    heard = try_call(["logs"], "inspect_logs", {"hours": 12}).split("\n")
    assert heard[0].startswith("51 events of 2 kinds") and heard[2].startswith("- 50 info")
    assert heard[1].endswith("database is gone password=[REDACTED]")
    assert "ancient" in try_call(["logs"], "inspect_logs", {"paths": "**/*.gz"})
    assert "read=/var/log" in try_call(["logs"], "inspect_logs", {"paths": "*.nothing"})


def test_writing_shell_and_http_exist_only_with_a_grant(here, try_call, model):
    assert "no tool" in try_call(["files", "review", "logs", "disks"], "write_file", {"path": "a", "content": ""})
    assert not {"write_file", "run_command", "http_request"} & tools_of(model.requests[0].json).keys()
    for grant in ("shell", "http=https://a.example/x", "root", "read"):
        with pytest.raises(UsageError, match="shell=COMMAND"):
            Agent(allow=[grant]).run("Go")


def test_writing_stays_in_its_folder_and_never_saves_a_mask(here, try_call):
    (here.path / "out").mkdir()
    (here.path / "out/link").symlink_to(here.path / "target")
    for path, content in [
        ("a.txt", "x"),
        ("out/link", "x"),
        ("out/.git/hooks/pre-commit", "x"),
        ("out/b", "k=[REDACTED]"),
    ]:
        assert try_call([], "write_file", {"path": path, "content": content}, allow="write=out").startswith("Error")
    try_call([], "write_file", {"path": "out/new/c.txt", "content": "é\n"}, allow="write=out")
    assert {file.name: file.read_text() for file in here.path.rglob("*") if file.is_file()} == {"c.txt": "é\n"}


def test_only_granted_commands_run_and_with_no_shell_or_key(here, try_call):
    def run(command):
        return try_call([], "run_command", {"command": command}, allow=["shell=echo hello", "shell=printenv"])

    assert run("echo hello $(id); touch a") == "Exit status 0\nhello $(id); touch a\n"
    assert "AGENT_REACH" not in run("printenv")
    assert all("not granted" in run(command) for command in ("echo bye", "./echo hello", "touch a", ""))


def test_http_goes_only_to_granted_hosts_redirects_included(here, try_call, serve):
    other = serve(lambda request: Response(b"private"))
    targets = {"/away": f"{other.url}/x", "/near": "/end"}
    granted = serve(
        lambda request: Response(
            b"public", *((302, {"Location": targets[request.path]}) if request.path in targets else ())
        )
    )
    host, other_host = granted.url.removeprefix("http://"), other.url.removeprefix("http://")
    (here.home / ".netrc").write_text(f"default login me password {made_up()}\n")

    def get(url):
        return try_call([], "http_request", {"url": url}, allow=[f"http={host}"])

    assert get(f"{granted.url}/near") == "Status 200\npublic"
    for url in (
        f"{granted.url}/away",
        other.url,
        f"http://{host}@{other_host}/",
        f"http://{other_host}\\@{host}/",
        "file:///x",
    ):
        assert "is not granted" in get(url), url
    assert (other.requests, [each.headers["Authorization"] for each in granted.requests]) == ([], [None] * 3)


def test_an_unknown_grant_lists_the_known_ones(folder):
    outcome = folder.reach("run", "x", "--allow", "net")
    assert (outcome.code, "choose from write, write=FOLDER" in outcome.everything) == (2, True)

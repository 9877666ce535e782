"""A real Gitea on loopback, with SQLite. One serves all the tests, each of which has a project of its own."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest
import requests

from tests.support import made_up, wait_until

USERS = ("ann", "bob", "reach")

_SETTINGS = """\
RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[api]
MAX_RESPONSE_ITEMS = 5
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
"""


class RealGitea:
    def __init__(self, url, password):
        self.url = url
        self.password = password
        self.tokens = {}

    def new_token(self, user, *scopes):
        body = {"name": os.urandom(6).hex(), "scopes": scopes}
        answer = requests.post(f"{self.url}/api/v1/users/{user}/tokens", json=body, auth=(user, self.password))
        return answer.json()["sha1"]

    def send(self, user, method, path, /, **body):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        return requests.request(method, f"{self.url}/api/v1{path}", json=body or None, headers=headers, timeout=60)

    def ask(self, user, method, path, /, **body):
        answer = self.send(user, method, path, **body)
        assert answer.ok, answer.text
        return answer.json() if answer.content else None

    def click(self, user, path, /, **form):
        """What only the web pages offer."""
        with requests.Session() as browser:
            browser.get(f"{self.url}/user/login")
            for page, fields in (("/user/login", {"user_name": user, "password": self.password}), (path, form)):
                browser.get(f"{self.url}/user/settings")
                answer = browser.post(self.url + page, {"_csrf": browser.cookies.get("_csrf"), **fields})
                assert answer.ok, answer.text

    def is_up(self):
        with suppress(requests.ConnectionError):
            return requests.get(f"{self.url}/api/healthz", timeout=60).ok


@contextmanager
def running_gitea(place):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    (place / "app.ini").write_text(_SETTINGS.format(port=port))
    command = [shutil.which("gitea"), "--work-path", place, "--config", place / "app.ini"]
    options = {"env": {"PATH": os.environ["PATH"], "HOME": str(place)}, "stdout": subprocess.DEVNULL}
    gitea = RealGitea(f"http://127.0.0.1:{port}", made_up())
    subprocess.run([*command, "migrate"], check=True, **options)
    admin = ["--username=admin1", f"--password={gitea.password}", "--email=admin1@example.org", "--admin"]
    subprocess.run([*command, "admin", "user", "create", *admin], check=True, **options)
    with subprocess.Popen([*command, "web"], **options) as process:
        try:
            wait_until(gitea.is_up)
            gitea.tokens["admin1"] = gitea.new_token("admin1", "all")
            for user in USERS:
                account = {"username": user, "email": f"{user}@example.org", "password": gitea.password}
                gitea.ask("admin1", "POST", "/admin/users", **account, must_change_password=False)
                gitea.tokens[user] = gitea.new_token(user, "all")
            yield gitea
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    if not shutil.which("gitea"):
        pytest.skip("needs gitea; see .ci/run")
    with running_gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server

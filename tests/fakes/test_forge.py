import subprocess
import time

import pytest
import requests

from .forge_repository import git
from .forge_sample import ODD_NAME, Sample
from .github import FakeGitHub
from .gitlab import FakeGitLab


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


@pytest.fixture(params=[FakeGitLab, FakeGitHub])
def forge(request, sample):
    with request.param(sample.origin) as fake:
        yield fake


def comments(forge, method="POST", token=None, **options):
    on_gitlab = isinstance(forge, FakeGitLab)
    path = "/projects/42/merge_requests/1/notes" if on_gitlab else "/repos/owner/repo/issues/1/comments"
    options.setdefault("json", {"body": "text"} if method == "POST" else None)
    headers = {"Authorization": f"Bearer {token or forge.token}"}
    return requests.request(method, forge.api_url + path, headers=headers, **options)


def test_diff_is_against_the_merge_base(forge):
    statuses = {path: file.status for path, file in forge.files().items()}
    assert statuses == {"app.py": "M", "blob.bin": "A", ODD_NAME: "A", "gone.py": "D", "link": "T", "moved.py": "R"}
    assert list(forge.files()[ODD_NAME].new_lines) == [1, 2]
    assert forge.files()["moved.py"].old_path == "old.py"


def test_each_kind_of_job_gets_a_shallow_clone_of_its_commit(forge, tmp_path):
    for kind in forge.kinds:
        clone = forge.checkout(tmp_path / kind, kind)
        env = forge.ci_env(clone, tmp_path / "runner", kind)
        assert git(clone, "rev-list", "--all").decode().split() == [env.get("CI_COMMIT_SHA") or env["GITHUB_SHA"]]
        assert (clone / "later.txt").exists() == (kind not in ("detached", "push"))
        assert forge.token not in str(env)


def test_private_repository_is_fetched_with_the_runners_credentials_only(forge, sample, tmp_path):
    forge.private = True
    clone, base = forge.checkout(tmp_path / "job"), forge.current_version().base
    git(clone, "fetch", "--depth=1", "origin", base)
    pushed = sample.push({"more.py": ["more\n"]})
    git(clone, "fetch", "--depth=2", "origin", f"{forge.change_refs}/merge:merged")
    assert git(clone, "rev-parse", "merged^2").decode().strip() == pushed == forge.head
    assert not forge.writes
    with pytest.raises(subprocess.CalledProcessError):
        git(forge.checkout(tmp_path / "bare", persist_credentials=False), "fetch", "origin", base)


def test_parent_has_the_change_but_not_the_branch_of_a_fork(forge, tmp_path):
    forge.fork = True
    refs = git(tmp_path, "ls-remote", forge.clone_url).decode()
    assert f"{forge.change_refs}/head" in refs
    assert "refs/heads/feature" not in refs


def test_writing_needs_a_token_that_may_write(forge):
    assert comments(forge, token="unknown").status_code == 401
    assert comments(forge, token=forge.read_only_token).status_code == 403
    assert comments(forge, token=forge.add_token("bob")).status_code == 201
    assert [comment.author for comment in forge.comments] == ["bob"]
    assert len(forge.writes) == 3


def test_mentions_in_code_and_addresses_notify_nobody(forge):
    body = "@a, \\@b `@c` d@example.test\n```\n@e\n```\n<details>@f</details>\n\n<!-- @g -->"
    comments(forge, json={"body": body})
    assert forge.mentions == ["a", "b", "f"]


def test_failed_write_may_have_been_saved(forge):
    forge.inject("POST", "notes|comments", status=502)
    forge.inject("POST", "notes|comments", saved=True, delay=30)
    assert comments(forge).status_code == 502
    assert not forge.comments
    with pytest.raises(requests.Timeout):
        comments(forge, timeout=0.5)
    assert len(comments(forge, "GET").json()) >= len(forge.comments) == 1


def test_early_return_after_a_rate_limit_is_recorded(forge):
    forge.throttle("POST", "notes|comments", times=2, retry_after=1)
    comments(forge)
    time.sleep(int(comments(forge).headers["Retry-After"]))
    assert comments(forge).ok
    assert forge.impatient == [forge.writes[1]]

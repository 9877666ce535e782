import gitlab
import pytest
import requests

from .forge_sample import ODD_NAME, Sample
from .gitlab import FakeGitLab


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


@pytest.fixture
def fake(sample):
    with FakeGitLab(sample.origin, prefix="/gitlab") as server:
        yield server


def connect(fake, **credentials):
    client = gitlab.Gitlab(fake.server_url, **(credentials or {"private_token": fake.token}))
    return client.projects.get("group/project", lazy=True).mergerequests.get(1)


def discuss(request, path="app.py", **position):
    position = request.diff_refs | {"position_type": "text", "old_path": path, "new_path": path} | position
    return request.discussions.create({"body": "finding", "position": position})


def refusal(action):
    with pytest.raises(gitlab.GitlabError) as raised:
        action()
    return raised.value.response_code


def test_position_must_match_the_diff_exactly(fake):
    request = connect(fake)
    good = [
        {"new_line": 5},
        {"old_line": 30},
        {"old_line": 5, "new_line": 6},
        {"path": "moved.py", "old_path": "old.py", "new_line": 2},
        {"path": ODD_NAME, "new_line": 2},
        {"position_type": "file"},
    ]
    bad = [
        {"new_line": 6},
        {"old_line": 6, "new_line": 6},
        {"old_line": 0, "new_line": 5},
        {"old_line": 15, "new_line": 16},
        {"path": "moved.py", "new_line": 2},
        {"new_line": 5, "old_path": None},
        {"new_line": 5, "base_sha": None},
        {"new_line": 5, "head_sha": fake.merge_commit},
    ]
    for position in good:
        discuss(request, **position)
    fake.refuse_position("app.py", 5)
    assert refusal(lambda: discuss(request, new_line=5)) == 400
    fake.refused_positions.clear()
    assert {refusal(lambda position=position: discuss(request, **position)) for position in bad} == {400}
    assert len(fake.threads) == len(good)


def test_thread_follows_its_line_across_a_push(fake, sample):
    request = connect(fake)
    pushed = sample.push({"app.py": ["first\n", *sample.app]})
    position = discuss(request, new_line=5).attributes["notes"][0]["position"]
    assert (position["head_sha"], position["new_line"]) == (pushed, 6)
    assert [version.head_commit_sha for version in request.diffs.list()] == [pushed, request.sha]


@pytest.mark.parametrize(
    ("body", "runs"),
    [
        ("text\n/CLOSE", True),
        ("text\n\r/close", True),
        ("~~~\n/close\n~~~", True),
        ("````\n/close\n````", True),
        ("```a`\n/close\n```", True),
        ("```\n/close\n```", False),
        ("\\/close", False),
        ("/usr/bin/env", False),
    ],
)
def test_quick_actions_run_if_any_release_would_run_them(fake, body, runs):
    note = connect(fake).notes.create({"body": body})
    assert bool(fake.quick_actions) == runs == (note.body != body)


def test_commands_alone_store_nothing_and_delete_an_edited_note(fake):
    request = connect(fake)
    request.notes.create({"body": "/approve"})
    request.notes.update(request.notes.create({"body": "text"}).id, {"body": "/label ~a"})
    request.description = "About\n/merge"
    request.save()
    assert (fake.comments, fake.description) == ([], "About")
    assert fake.quick_actions == ["/approve", "/label ~a", "/merge"]


def test_lists_mix_all_notes_and_pages_can_be_short(fake):
    fake.page_size = 2
    fake.comment_as("bob", "comment")
    fake.thread_as("bob", "thread", "app.py", 5)
    fake.system_note("mentioned in a private issue", visible=False)
    request = connect(fake)
    assert len(request.notes.list(get_all=False)) == 1
    assert [note.body for note in request.notes.list(get_all=True)] == ["thread", "comment", "added 1 commit"]
    assert [each.individual_note for each in request.discussions.list(get_all=True)] == [True, True, False]


def test_rights_and_limits(fake):
    thread = fake.thread_as("bob", "thread", "app.py", 5)
    request, as_job = connect(fake), connect(fake, job_token=fake.job_token)
    as_reporter = connect(fake, private_token=fake.add_token("eve", role="reporter"))
    assert as_job.notes.list()
    assert refusal(as_job.discussions.list) == refusal(lambda: as_job.notes.create({"body": "text"})) == 401
    assert refusal(lambda: request.notes.update(thread.root.id, {"body": "mine"})) == 403
    assert refusal(lambda: request.notes.create({"body": "x" * 1_000_001})) == 400
    assert refusal(lambda: as_reporter.discussions.update(thread.id, {"resolved": True})) == 403
    notes = request.discussions.get(thread.id).notes
    reply = notes.create({"body": "reply"})
    both = {"body": "both", "resolved": True}
    assert refusal(lambda: notes.gitlab.http_put(f"{notes.path}/{reply.id}", post_data=both)) == 400
    notes.update(reply.id, {"body": "edited"})
    resolved = request.discussions.update(thread.id, {"resolved": True})
    assert resolved["notes"][0]["resolved_by"]["username"] == thread.resolved_by == fake.bot
    assert [reply.body for reply in thread.replies] == ["edited"]


def test_reads_of_the_account_project_and_repository(fake):
    client = gitlab.Gitlab(fake.server_url, private_token=fake.read_only_token)
    client.auth()
    project = client.projects.get(42)
    fake.reads_without_diff_refs = 1
    assert project.mergerequests.get(1).diff_refs is None
    request = project.mergerequests.get(1)
    assert client.http_get("/personal_access_tokens/self")["scopes"] == ["read_api"]
    assert [commit.id for commit in request.commits()] == [project.branches.get("feature").commit["id"]]
    assert request.changes()["changes"] == client.http_list("/projects/42/merge_requests/1/diffs")
    assert project.files.get(ODD_NAME, "feature").decode() == project.files.raw(ODD_NAME, fake.head)
    assert refusal(lambda: project.files.get(ODD_NAME, "main")) == 404


def test_fork_job_must_address_the_parent(fake, tmp_path):
    fake.fork = True
    env = fake.ci_env(tmp_path, tmp_path)
    for name, status in {"CI_PROJECT_ID": 404, "CI_MERGE_REQUEST_PROJECT_ID": 200}.items():
        assert requests.get(f"{env['CI_API_V4_URL']}/projects/{env[name]}/merge_requests/1").status_code == status

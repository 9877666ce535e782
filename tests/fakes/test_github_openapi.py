"""Checks the fake GitHub against generated/api.github.com.json from the npm package @octokit/openapi."""

import json
import os
from pathlib import Path

import pytest
import requests
from jsonschema import Draft4Validator

from .forge_jobs import PIPELINE_ID
from .forge_sample import Sample
from .github import FakeGitHub

pytestmark = pytest.mark.skipif(
    not os.environ.get("GITHUB_OPENAPI"), reason="set GITHUB_OPENAPI to the path of GitHub's OpenAPI description"
)

REPOSITORY = "/repos/{owner}/{repo}"
PULL = REPOSITORY + "/pulls/{pull_number}"
TEXT = {"body": "text"}
COMMENT = TEXT | {"path": "app.py", "line": 6, "side": "RIGHT", "start_line": 5, "start_side": "RIGHT"}
OPERATIONS = [
    ("get", "/user", None),
    ("get", REPOSITORY, None),
    ("get", REPOSITORY + "/actions/runs/{run_id}/jobs", None),
    ("get", REPOSITORY + "/collaborators/{username}/permission", None),
    ("get", PULL, None),
    ("patch", PULL, TEXT | {"title": "Title", "state": "open"}),
    ("get", PULL + "/files", None),
    ("get", REPOSITORY + "/issues/{issue_number}/comments", None),
    ("post", REPOSITORY + "/issues/{issue_number}/comments", TEXT),
    ("get", REPOSITORY + "/issues/comments/{comment_id}", None),
    ("patch", REPOSITORY + "/issues/comments/{comment_id}", TEXT),
    ("post", PULL + "/reviews", TEXT | {"event": "COMMENT", "commit_id": "HEAD", "comments": [COMMENT]}),
    ("get", PULL + "/reviews", None),
    ("get", PULL + "/comments", None),
    ("post", PULL + "/comments", COMMENT | {"commit_id": "HEAD"}),
    ("post", PULL + "/comments/{comment_id}/replies", TEXT),
    ("get", REPOSITORY + "/pulls/comments/{comment_id}", None),
    ("patch", REPOSITORY + "/pulls/comments/{comment_id}", TEXT),
]


def allow_null(schema):
    """OpenAPI 3.0 has `nullable` where JSON Schema has a null type."""
    if schema.get("nullable") is True:
        return {"anyOf": [{"type": "null"}, schema]}
    return schema


@pytest.fixture(scope="module")
def description():
    return json.loads(Path(os.environ["GITHUB_OPENAPI"]).read_bytes(), object_hook=allow_null)


def violations(description, part, document):
    if "$ref" in part:
        part = description["components"]["responses"][part["$ref"].rpartition("/")[2]]
    schema = {"allOf": [part["content"]["application/json"]["schema"]], "components": description["components"]}
    return [error.message for error in Draft4Validator(schema).iter_errors(document)]


def damaged(body):
    """Copies of a body with one field missing or replaced."""
    for name, value in body.items():
        yield {other: body[other] for other in body if other != name}
        for wrong in (None, 1.5, True, "other", [1]):
            yield body | {name: wrong}
        if isinstance(value, list):
            yield from (body | {name: [item]} for item in damaged(value[0]))


def test_answers_and_accepted_bodies_fit_the_description(description, tmp_path):
    sample = Sample(tmp_path)
    with FakeGitHub(sample.origin) as fake, requests.Session() as session:
        session.headers["Authorization"] = f"Bearer {fake.add_token('bob')}"
        comment, thread = fake.comment_as("bob", "text"), fake.thread_as(fake.bot, "text", "moved.py", 2)
        fake.add_job("unit", step="Test")
        fake.reply_as("bob", thread, "reply")
        sample.push({"moved.py": ["outdates the thread\n"]})
        for method, template, body in OPERATIONS:
            operation = description["paths"][template][method]
            comment_id = comment.id if "/issues/" in template else thread.root.id
            path = template.replace("{username}", "bob").format(
                owner="owner", repo="repo", pull_number=1, issue_number=1, comment_id=comment_id, run_id=PIPELINE_ID
            )
            if body and "commit_id" in body:
                body = body | {"commit_id": fake.head}
            for sent in [body, *damaged(body or {})]:
                response = session.request(method, fake.api_url + path, json=sent)
                assert response.ok or (sent is not body and response.status_code == 422), (path, response.text)
                if response.ok and body:
                    assert not violations(description, operation["requestBody"], sent), (path, sent)
                # Some operations describe no refusal.
                if response.ok or "422" in operation["responses"]:
                    answer = operation["responses"][str(response.status_code)]
                    assert not violations(description, answer, response.json()), (path, sent)

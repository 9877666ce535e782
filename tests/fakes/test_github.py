import github
import pytest
import requests

from .forge_sample import ODD_NAME, Sample
from .github import FakeGitHub

THREADS = """
query Threads($number: Int!, $after: String) {
  viewer { login }
  repository(owner: "owner", name: "repo") { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved isOutdated path line resolvedBy { login }
        comments(first: 1) { nodes { fullDatabaseId viewerDidAuthor author { login __typename } } } }
    }
  } }
}"""
RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }"


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


@pytest.fixture
def fake(sample):
    with FakeGitHub(sample.origin) as server:
        yield server


def connect(fake, token=None):
    auth = github.Auth.Token(token or fake.token)
    return github.Github(base_url=fake.api_url, auth=auth, seconds_between_requests=0, seconds_between_writes=0)


def pull(fake):
    return connect(fake).get_repo("owner/repo").get_pull(1)


def comment(**position):
    return {"path": "app.py", "body": "finding"} | position


def graphql(fake, query, **variables):
    headers = {"Authorization": f"Bearer {fake.token}"}
    response = requests.post(fake.graphql_url, json={"query": query, "variables": variables}, headers=headers)
    assert response.status_code == 200
    return response.json()


def test_review_places_comments_on_either_side(fake):
    comments = [comment(line=6, start_line=4), comment(line=30, side="LEFT"), comment(path=ODD_NAME, line=2)]
    pull(fake).create_review(body="summary", event="COMMENT", comments=comments)
    lines = [(thread.old_line, thread.new_line, thread.start_line) for thread in fake.threads]
    assert lines == [(5, 6, 4), (30, None, None), (None, 2, None)]


def test_one_bad_comment_refuses_the_whole_review_without_being_named(fake):
    fake.refuse_position("app.py", 7)
    request = pull(fake)
    for bad in [
        comment(line=16),
        comment(line=7),
        comment(line=5, start_line=5),
        comment(line=30, start_line=5),
        comment(line=5, start_line=None),
        comment(path="old.py", line=2),
        comment(subject_type="file"),
        comment(line=5, body="x" * 65_537),
    ]:
        with pytest.raises(github.GithubException) as raised:
            request.create_review(body="summary", event="COMMENT", comments=[comment(line=5), bad])
        assert raised.value.status == 422
        assert bad["path"] not in str(raised.value.data)
    assert not fake.threads


def test_review_needs_a_body_an_event_and_a_commit_of_the_pull_request(fake):
    def review(**fields):
        url, headers = f"{fake.api_url}/repos/owner/repo/pulls/1/reviews", {"Authorization": f"token {fake.token}"}
        return requests.post(url, json={"comments": [comment(line=5)]} | fields, headers=headers)

    assert review(event="COMMENT").status_code == 422
    assert review(event="COMMENT", body="text", commit_id=fake.merge_commit).status_code == 422
    assert review(body="text").json()["state"] == "PENDING"
    assert "one pending review" in review(event="COMMENT", body="text").text
    assert not fake.threads


def test_only_personal_tokens_have_a_user(fake):
    with pytest.raises(github.GithubException, match="not accessible by integration"):
        connect(fake).get_user().complete()
    personal = connect(fake, fake.add_token("bob"))
    assert (personal.get_user().login, personal.oauth_scopes) == ("bob", ["repo"])


def test_client_can_follow_pages_and_urls(fake):
    fake.page_size = 2
    for number in range(5):
        fake.comment_as("bob", str(number))
    list(pull(fake).get_issue_comments())[-1].edit("edited")
    assert [each.body for each in fake.comments] == ["0", "1", "2", "3", "edited"]


def test_client_recognises_the_primary_rate_limit(fake):
    fake.throttle("GET", "/pulls/1$", times=1, retry_after=0, primary=True)
    assert pull(fake).head.sha == fake.head


def test_threads_are_paged_and_outdated_by_a_push(fake, sample):
    fake.page_size = 1
    fake.thread_as(fake.bot, "moves", "app.py", 5)
    fake.resolve_as("bob", fake.thread_as("bob", "goes", ODD_NAME, 1))
    sample.push({"app.py": ["first\n", *sample.app], ODD_NAME: ["rewritten\n"]})
    nodes, page = [], {"hasNextPage": True, "endCursor": None}
    while page["hasNextPage"]:
        data = graphql(fake, THREADS, number=1, after=page["endCursor"])["data"]
        threads = data["repository"]["pullRequest"]["reviewThreads"]
        nodes, page = nodes + threads["nodes"], threads["pageInfo"]
    states = [(node["line"], node["isOutdated"], node["resolvedBy"]) for node in nodes]
    assert states == [(6, False, None), (None, True, {"login": "bob"})]
    assert nodes[0]["comments"]["nodes"][0]["author"] == {"login": "github-actions", "__typename": "Bot"}
    assert data["viewer"] == {"login": "github-actions[bot]"}
    assert not fake.writes


def test_faulty_queries_are_errors_even_with_no_threads(fake):
    assert "errors" not in graphql(fake, THREADS, number=1)
    assert graphql(fake, THREADS, number="1")["errors"]
    for right, wrong in [
        ("isOutdated", "outdated"),
        ("first: 100,", ""),
        ("first: 100", "first: 101"),
        ("Int!", "Int"),
        (", after: $after", ""),
        ("resolvedBy { login }", "resolvedBy"),
    ]:
        assert graphql(fake, THREADS.replace(right, wrong), number=1)["errors"]


def test_resolving_needs_the_threads_id_and_the_right(fake):
    thread = fake.thread_as("bob", "finding", "app.py", 5)
    assert graphql(fake, RESOLVE, id=str(thread.root.id))["errors"][0]["type"] == "NOT_FOUND"
    fake.may_resolve = False
    assert graphql(fake, RESOLVE, id=thread.id)["errors"][0]["type"] == "FORBIDDEN"
    fake.may_resolve = True
    assert graphql(fake, RESOLVE, id=thread.id)["data"]["resolveReviewThread"]["thread"]["isResolved"]
    assert (thread.resolved_by, len(fake.writes)) == (fake.bot, 3)

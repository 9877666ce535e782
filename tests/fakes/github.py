"""A GitHub with one pull request, number 1 of owner/repo."""

import math
import time

from . import github_shapes as shapes
from .forge import Call, Forge, Refusal, route
from .forge_records import Grant, random_token
from .github_actions import GitHubActions
from .github_checks import checked, checked_body, error, not_found
from .github_graphql import answer_graphql, is_mutation
from .github_job import GitHubJob
from .github_reviews import PULL, REPOSITORY, GitHubReviews
from .server import Response

TOKEN_FORMATS = {"installation": ("ghs", 36), "classic": ("ghp", 36), "fine_grained": ("github_pat", 82)}
ISSUE_COMMENT = REPOSITORY + r"/issues/comments/(\d+)"


class FakeGitHub(GitHubReviews, GitHubActions, GitHubJob, Forge):
    project, fork_project = "owner/repo", "contributor/repo"
    bot = "github-actions[bot]"
    change_refs = "refs/pull/1"
    default_page_size = 30

    def __init__(self, origin, source="feature", target="main", prefix="/api/v3", tls=None):
        super().__init__(origin, source, target, tls)
        self.server_url = self.url
        self.api_url = self.url + prefix
        self.graphql_url = self.api_url.removesuffix("/v3") + "/graphql"
        self.web_url = self.project_url + "/pull/1"
        self.reviews = []
        # The GraphQL fields, of viewer, author and resolvedBy, in which a bot's login keeps its suffix.
        self.bot_suffix_in = {"viewer"}
        self.token = self.add_token()
        self.read_only_token = self.add_token(write=False)
        self.job_token = self.add_token(write=False)

    def add_token(self, login=None, write=True, scopes=None, kind=None):
        """`kind` is installation, classic or fine_grained. A bot gets the first by default and a person the second."""
        login = login or self.bot
        kind = kind or ("installation" if login.endswith("[bot]") else "classic")
        if scopes is not None:
            write = bool({"repo", "public_repo"} & set(scopes))
        prefix, length = TOKEN_FORMATS[kind]
        token = random_token(prefix + "_", length)
        self.grants[token] = Grant(login, kind, write, tuple(scopes or (["repo"] if write else [])))
        return token

    def may_fetch(self, user, password):
        grant = self.grants.get(password or user)
        return grant and self.may_read(grant)

    def may_read(self, grant):
        return not self.private or (grant and (grant.kind != "classic" or "repo" in grant.scopes))

    def rate_limited(self, request, retry_after, primary=False, status=403):
        """A primary limit gives a reset time and no Retry-After. With `retry_after=None` a secondary gives neither."""
        if primary:
            headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": math.ceil(time.time() + retry_after)}
            message = "API rate limit exceeded for installation."
        else:
            headers = {} if retry_after is None else {"Retry-After": retry_after}
            message = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
        response = error(status, message).response
        response.headers = self.quota_headers() | headers
        return response

    def quota_headers(self):
        return {"X-RateLimit-Limit": 1000, "X-RateLimit-Remaining": 999, "X-RateLimit-Reset": int(time.time()) + 3600}

    def page_headers(self, links, pages, page, size, total):
        wanted = (["prev", "first"] if "prev" in links else []) + (["next", "last"] if "next" in links else [])
        return {"Link": ", ".join(links[relation] for relation in wanted)} if wanted else {}

    def is_graphql(self, request):
        return request.method == "POST" and self.url + request.path == self.graphql_url

    def is_write(self, request):
        return is_mutation(request) if self.is_graphql(request) else super().is_write(request)

    def answer_git(self, request, path, endpoint):
        # The usual cause is a client adding its header to the one that actions/checkout configured.
        if len(request.headers.get_all("Authorization", [])) > 1:
            return Response(b'Duplicate header: "Authorization"\n', 400, {"Content-Type": "text/plain"})
        return super().answer_git(request, path, endpoint)

    def answer_api(self, request):
        authorization = request.headers.get("Authorization")
        scheme, _, token = (authorization or "").partition(" ")
        grant = self.grants.get(token) if scheme.lower() in ("bearer", "token") else None
        if authorization and not grant:
            raise error(401, "Bad credentials")
        try:
            answer = self.dispatch(request, grant)
        except Refusal as refusal:
            answer = refusal.response
        response = answer if isinstance(answer, Response) else Response(answer)
        response.headers |= self.quota_headers()
        if grant and grant.kind == "classic":
            response.headers["X-OAuth-Scopes"] = ", ".join(grant.scopes)
        return response

    def dispatch(self, request, grant):
        if request.method != "GET" and not grant:
            raise error(401, "Requires authentication")
        try:
            params = request.json if request.body else {}
        except ValueError:
            raise error(400, "Problems parsing JSON") from None
        if not isinstance(params, dict):
            raise error(400, "Body should be a JSON object")
        call = Call(request, grant, params)
        if self.is_graphql(request):
            return answer_graphql(self, call)
        found = self.find_route(request)
        if not found or ("/repos/" in request.path and not self.may_read(grant)):
            raise not_found()
        if request.method != "GET" and not grant.write:
            raise not_found() if grant.kind == "classic" else error(403, shapes.inaccessible(grant))
        handler, arguments, _ = found
        return handler(call, *arguments)

    @route("GET", "/user")
    def get_user(self, call):
        if not call.grant:
            raise error(401, "Requires authentication")
        if call.grant.kind == "installation":
            raise error(403, shapes.inaccessible(call.grant))
        return shapes.profile(self, call.grant.login)

    @route("GET", REPOSITORY)
    def get_repository(self, call):
        return shapes.repository(self, self.project)

    @route("GET", REPOSITORY + "/pulls")
    def list_pulls(self, call):
        wanted = call.request.query.get("state", "open") in ("all", "open" if self.open else "closed")
        return self.paginate(call.request, [self] if wanted else [], shapes.pull)

    @route("GET", REPOSITORY + "/collaborators/([^/]+)/permission")
    def get_permission(self, call, login):
        right = self.members.get(login, "none" if self.private else "read")
        return {"permission": right, "role_name": right, "user": shapes.user(self, login) | {"role_name": right}}

    @route("GET", PULL)
    def get_pull(self, call):
        return shapes.pull(self)

    @route("PATCH", PULL)
    def update_pull(self, call):
        fields = {"title": str, "body": str, "state": ("open", "closed"), "base": str, "maintainer_can_modify": bool}
        params = checked(call.params, fields)
        if "body" in params:
            self.notify(checked_body(params, "PullRequest", may_be_blank=True), self.description)
            self.description = params["body"]
        self.title = params.get("title", self.title)
        self.open = params["state"] == "open" if "state" in params else self.open
        return shapes.pull(self)

    @route("GET", PULL + "/files")
    def list_files(self, call):
        return self.paginate(call.request, list(self.files().values())[:3000], lambda file: shapes.file(self, file))

    @route("GET", REPOSITORY + "/issues/1/comments")
    def list_comments(self, call):
        return self.paginate(call.request, self.comments, lambda comment: shapes.issue_comment(self, comment))

    @route("POST", REPOSITORY + "/issues/1/comments")
    def create_comment(self, call):
        self.notify(body := checked_body(call.params, "IssueComment"))
        return Response(shapes.issue_comment(self, self.comment_as(call.grant.login, body)), 201)

    @route("GET", ISSUE_COMMENT)
    def get_comment(self, call, comment_id):
        return shapes.issue_comment(self, self.find_comment(comment_id))

    @route("PATCH", ISSUE_COMMENT)
    def edit_comment(self, call, comment_id):
        """Write access is enough to edit anyone's comment, so nothing here stops a client that picks the wrong one."""
        comment = self.find_comment(comment_id)
        self.rewrite(comment, checked_body(call.params, "IssueComment"))
        return shapes.issue_comment(self, comment)

    @route("DELETE", ISSUE_COMMENT)
    def delete_comment(self, call, comment_id):
        self.remove(self.find_comment(comment_id))
        return Response(status=204)

    def find_comment(self, comment_id):
        for comment in self.comments:
            if comment.id == int(comment_id):
                return comment
        raise not_found()

"""A GitLab with one merge request, !1 of group/project."""

import base64
import math
import re
import time
from email.utils import formatdate
from urllib.parse import parse_qsl

from . import gitlab_shapes as shapes
from .forge import Call, Forge, Refusal, account_id, route
from .forge_jobs import PIPELINE_ID
from .forge_records import Grant, random_token
from .gitlab_job import GitLabJob
from .gitlab_notes import MERGE_REQUEST, PROJECT, GitLabNotes, missing, not_found, required
from .gitlab_pipelines import GitLabPipelines
from .server import Response

UNAUTHORIZED = {"message": "401 Unauthorized"}
DESCRIPTION_LIMIT = 1_048_576
COLLAPSED_PATCH_SIZE = 20 * 1024


def parameters(request):
    """GitLab merges the query string with a JSON or form body, and reads `a[b]` as nesting."""
    pairs, document = list(request.query.items()), {}
    if request.body and request.headers.get_content_type() == "application/json":
        try:
            document = dict(request.json)
        except (ValueError, TypeError):
            raise Refusal(400, {"error": "message body does not match declared format"}) from None
    elif request.body:
        pairs += parse_qsl(request.body.decode(errors="replace"), keep_blank_values=True)
    params = {}
    for name, value in pairs:
        *parents, leaf = name.replace("]", "").split("[")
        holder = params
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[leaf] = value
    return params | document


class FakeGitLab(GitLabNotes, GitLabPipelines, GitLabJob, Forge):
    project, fork_project = "group/project", "contributor/project"
    project_id, fork_project_id = 42, 43
    bot = "reach-bot"
    change_refs = "refs/merge-requests/1"
    default_page_size = 20

    def __init__(self, origin, source="feature", target="main", prefix="", tls=None):
        super().__init__(origin, source, target, tls)
        self.server_url = self.url + prefix
        self.api_url = self.server_url + "/api/v4"
        self.web_url = self.project_url + "/-/merge_requests/1"
        self.reads_without_diff_refs = 0
        self.system_notes, self.hidden_notes, self.push_notes = [], [], []
        self.system_note("added 1 commit")
        self.token = self.add_token()
        self.read_only_token = self.add_token(write=False)
        self.job_token = random_token("glcbt" + "-", 24)
        self.grants[self.job_token] = Grant(self.author, "job", write=False)

    def add_token(self, login=None, write=True, scopes=None, role="developer"):
        """`role` is reporter, developer or maintainer."""
        scopes = tuple(scopes or ["api" if write else "read_api"])
        token = random_token("glpat" + "-", 20)
        self.grants[token] = Grant(login or self.bot, "personal", "api" in scopes, scopes, role)
        return token

    def add_fine_grained_token(self, write=True):
        token = self.add_token(scopes=["granular"])
        self.grants[token].write = write
        return token

    @property
    def source_project_id(self):
        return self.fork_project_id if self.fork else self.project_id

    def may_fetch(self, user, password):
        grant = self.grants.get(password)
        if grant and grant.kind == "job":
            return user == "gitlab-ci-token"
        return grant and user and {"api", "read_repository", "write_repository"} & set(grant.scopes)

    def rate_limited(self, request, retry_after):
        headers = {"Retry-After": retry_after}
        if request.method == "POST" and re.search("/(notes|discussions)$", request.path):
            message = {"error": "This endpoint has been requested too many times. Try again later."}
            return Response({"message": message}, 429, headers)
        reset = math.ceil(time.time() + retry_after)
        limits = {"Limit": 600, "Observed": 601, "Remaining": 0, "Name": "throttle_authenticated_api"}
        limits |= {"Reset": reset, "ResetTime": formatdate(reset, usegmt=True)}
        headers |= {f"RateLimit-{name}": value for name, value in limits.items()}
        return Response(b"Retry later\n", 429, headers | {"Content-Type": "text/plain"})

    def page_headers(self, links, pages, page, size, total):
        return {
            "Link": ", ".join(links.values()),
            "X-Page": page,
            "X-Per-Page": size,
            "X-Next-Page": pages.get("next", ""),
            "X-Prev-Page": pages.get("prev", ""),
            "X-Total": total,
            "X-Total-Pages": pages["last"],
        }

    def answer_api(self, request):
        if not (found := self.find_route(request)):
            raise Refusal(404, {"error": "404 Not Found"})
        handler, arguments, access = found
        grant = self.authorize(request, **access)
        if "/api/v4/projects/" in request.path:
            name = arguments.pop(0)
            in_fork = self.fork and name in (self.fork_project, str(self.fork_project_id))
            if (not in_fork and name not in (self.project, str(self.project_id))) or (self.private and not grant):
                raise not_found("Project")
            if "/merge_requests/" in request.path and (arguments.pop(0) != "1" or in_fork):
                raise Refusal(404, {"message": "404 Not found"})
        answer = handler(Call(request, grant, parameters(request)), *arguments)
        return answer if isinstance(answer, Response) else Response(answer)

    def authorize(self, request, public=False, job=False, scope="read_api"):
        headers, query = request.headers, request.query
        personal = headers.get("PRIVATE-TOKEN") or query.get("private_token")
        of_job = headers.get("JOB-TOKEN") or query.get("job_token")
        token = personal or of_job or headers.get("Authorization", "").partition("Bearer ")[2]
        if not token and public:
            return None
        grant = self.grants.get(token)
        if not grant or (grant.kind == "job" and not job) or (grant.kind != "job" and of_job and not personal):
            raise Refusal(401, UNAUTHORIZED)
        if "granular" in grant.scopes:
            if request.method != "GET" and not grant.write:
                description = "Access denied: this operation requires the permission [Merge Request: Create]."
                raise Refusal(403, {"error": "insufficient_granular_scope", "error_description": description})
            return grant
        enough = {"api", "read_api", scope} if request.method == "GET" else {"api"}
        if grant.kind != "job" and scope and not enough & set(grant.scopes):
            description = "The request requires higher privileges than provided by the access token."
            raise Refusal(403, {"error": "insufficient_scope", "error_description": description, "scope": "api"})
        return grant

    @route("GET", "/user", scope="read_user")
    def get_user(self, call):
        return shapes.user(self, call.grant.login) | {"bot": call.grant.login == self.bot}

    @route("GET", "/personal_access_tokens/self", scope=None)
    def get_token(self, call):
        return shapes.token(call.grant)

    @route("GET", PROJECT, public=True)
    def get_project(self, call):
        in_fork = call.request.path.rpartition("/")[2].startswith(("contributor", str(self.fork_project_id)))
        return shapes.project(self, in_fork)

    @route("GET", PROJECT + "/merge_requests", public=True)
    def list_merge_requests(self, call):
        return self.paginate(call.request, [self], shapes.merge_request)

    @route("GET", PROJECT + r"/members/all/(\d+)")
    def get_member(self, call, user_id):
        for login, right in self.members.items():
            if account_id(login) == int(user_id):
                return shapes.user(self, login) | {"access_level": {"write": 30, "read": 20}[right]}
        raise Refusal(404, {"message": "404 Not found"})

    @route("GET", MERGE_REQUEST, public=True, job=True)
    def get_merge_request(self, call):
        if self.reads_without_diff_refs > 0:
            self.reads_without_diff_refs -= 1
            return shapes.merge_request(self) | {"diff_refs": None, "changes_count": None}
        pipeline = {"id": PIPELINE_ID, "project_id": self.source_project_id} if self.jobs else None
        return shapes.merge_request(self) | {"head_pipeline": pipeline}

    @route("PUT", MERGE_REQUEST)
    def update_merge_request(self, call):
        params = call.params
        if not params.keys() & {"title", "description", "state_event", "labels", "add_labels", "remove_labels"}:
            raise Refusal(400, {"error": "at least one parameter must be provided"})
        if not self.may_manage(call.grant):
            raise Refusal(403, {"message": "403 Forbidden"})
        if len(params.get("description") or "") > DESCRIPTION_LIMIT:
            raise Refusal(400, {"message": {"description": [f"is too long (maximum is {DESCRIPTION_LIMIT})"]}})
        if "title" in params:
            self.title = required(params, "title")
        if "description" in params:
            description = self.run_quick_actions(params["description"] or "")
            self.notify(description, self.description)
            self.description = description
            self.system_note("changed the description", call.grant.login)
        self.open = {"close": False, "reopen": True}.get(params.get("state_event"), self.open)
        return shapes.merge_request(self)

    @route("GET", MERGE_REQUEST + "/versions")
    def list_versions(self, call):
        self.current_version()
        return self.paginate(call.request, self.versions[::-1], lambda version: shapes.version(self, version))

    @route("GET", MERGE_REQUEST + "/commits", public=True)
    def list_commits(self, call):
        version = self.current_version()
        commits = self.repository.commits(version.start, version.head)
        return self.paginate(call.request, commits, lambda commit: shapes.commit(self, commit))

    @route("GET", MERGE_REQUEST + "/changes", public=True)
    def list_changes(self, call):
        changes = [shapes.diff(file) for file in self.files().values()]
        return shapes.merge_request(self) | {"changes": changes, "overflow": False}

    @route("GET", MERGE_REQUEST + "/diffs", public=True)
    def list_diffs(self, call):
        def shape(file):
            return shapes.diff(file) | (
                {"diff": "", "collapsed": True} if len(file.patch) > COLLAPSED_PATCH_SIZE else {}
            )

        return self.paginate(call.request, list(self.files().values()), shape, most=30)

    @route("GET", PROJECT + "/repository/branches", public=True)
    def list_branches(self, call):
        branches = list(self.repository.branches().items())
        return self.paginate(call.request, branches, lambda branch: shapes.branch(self, *branch))

    @route("GET", PROJECT + "/repository/branches/([^/]+)", public=True)
    def get_branch(self, call, name):
        if not (sha := self.repository.branches().get(name)):
            raise not_found("Branch")
        return shapes.branch(self, name, sha)

    @route("GET", PROJECT + "/repository/files/([^/]+)", public=True, scope="read_repository")
    def get_file(self, call, path):
        if "ref" not in call.params:
            raise missing("ref")
        commit, content = self.read_file(call.params["ref"], path)
        return {
            "file_name": path.rpartition("/")[2],
            "file_path": path,
            "size": len(content),
            "encoding": "base64",
            "content": base64.b64encode(content).decode(),
            "ref": call.params["ref"],
            "commit_id": commit,
        }

    @route("GET", PROJECT + "/repository/files/([^/]+)/raw", public=True, job=True, scope="read_repository")
    def get_raw_file(self, call, path):
        _, content = self.read_file(call.params.get("ref", "HEAD"), path)
        return Response(content, headers={"Content-Type": "text/plain; charset=utf-8"})

    def read_file(self, ref, path):
        version = self.current_version()
        known = {self.source: version.head, self.target: version.start, "HEAD": version.start}
        commit = ref if ref in vars(version).values() else known.get(ref) or self.repository.find(ref)
        if not commit:
            raise not_found("Commit")
        if (content := self.repository.blob(commit, path)) is None:
            raise not_found("File")
        return commit, content

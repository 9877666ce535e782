"""What the GitLab and GitHub fakes share: one proposed change on a real repository, and the controls tests use."""

import itertools
import math
import re
import threading
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlencode

from .forge_faults import Fault, Faults
from .forge_jobs import OWN_JOB_ID, Job, LogStore
from .forge_records import Comment, Grant, Thread, timestamp
from .forge_repository import Repository, git
from .forge_text import mentioned
from .git_http import basic_credentials, serve_git
from .server import Request, Response, Server


class Refusal(Exception):
    def __init__(self, status, body, headers=None):
        self.response = Response(body, status, headers or {})


@dataclass
class Call:
    request: Request
    grant: Grant | None
    params: dict


def route(method, pattern, **access):
    """Mark a method as the handler of a path below the API root. It receives a `Call` and the pattern's groups."""

    def mark(handler):
        handler.routes = [*getattr(handler, "routes", []), (method, re.compile(pattern), access)]
        return handler

    return mark


def account_id(login):
    return zlib.crc32(login.encode()) % 10**7 + 1


class Forge(Server):
    """A subclass supplies its names and URLs, `answer_api`, and the hooks that differ between the services."""

    def __init__(self, origin, source, target, tls):
        super().__init__(tls=tls)
        self.repository = Repository(origin)
        self.source, self.target = source, target
        self.title, self.description, self.author = "Add a feature", "", "alice"
        self.labels = []
        self.open, self.draft, self.fork, self.private = True, False, False, False
        self.may_resolve = True
        self.page_size = 100
        self.grants = {}
        self.members = {"alice": "write", "bob": "write", "rita": "read"}
        self.comments, self.threads = [], []
        self.writes, self.quick_actions, self.mentions = [], [], []
        self.versions = []
        self.jobs, self.log_store = [Job(OWN_JOB_ID, "review", b"", "running")], LogStore()
        self.refused_positions = set()
        self._faults = Faults()
        self.impatient = self._faults.impatient
        self._ticks = itertools.count(1)
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._synced = None
        self._routes = [
            (*entry, getattr(self, name))
            for name in dir(type(self))
            for entry in getattr(getattr(type(self), name), "routes", [])
        ]
        if self.repository.tip(source) and self.repository.tip(target):
            self.current_version()

    def __enter__(self):
        self.log_store.__enter__()
        return super().__enter__()

    def __exit__(self, *error):
        self._closing.set()
        self.log_store.__exit__(*error)
        super().__exit__(*error)

    # The repository

    def current_version(self):
        with self._lock:
            version = self.repository.version(self.repository.tip(self.target), self.repository.tip(self.source))
            if version not in self.versions:
                self.versions.append(version)
            return version

    @property
    def head(self):
        return self.current_version().head

    @property
    def merge_commit(self):
        version = self.current_version()
        return self.repository.merge(version.start, version.head)

    @property
    def source_project(self):
        return self.fork_project if self.fork else self.project

    @property
    def project_url(self):
        return f"{self.server_url}/{self.project}"

    @property
    def clone_url(self):
        return self.project_url + ".git"

    def files(self, version=None):
        version = version or self.current_version()
        return self.repository.diff(version.base, version.head)

    def sync(self):
        with self._lock:
            tips = {"head": self.head, "merge": self.merge_commit}
            if tips != self._synced:
                for name, sha in tips.items():
                    ref = f"{self.change_refs}/{name}"
                    self.repository.text("update-ref", *([ref, sha] if sha else ["-d", ref]))
                self._synced = tips

    def clone(self, dest, sha, ref, depth, url):
        """Fetches from disk, so that the requests on record are the client's alone."""
        self.sync()
        dest = Path(dest)
        dest.mkdir(parents=True, exist_ok=True)
        extent = [f"--depth={depth}"] if depth else ["+refs/heads/*:refs/remotes/origin/*"]
        git(dest, "init", "--quiet")
        git(dest, "fetch", "--quiet", "--no-tags", self.repository.path.as_uri(), f"+{sha}:{ref}", *extent)
        git(dest, "checkout", "--quiet", "--detach", sha)
        git(dest, "remote", "add", "origin", url)
        return dest

    def current_lines(self, thread):
        """The thread's old and new line in the latest diff, or None if a push has outdated it."""
        version = self.current_version()
        if thread.version == version or not (thread.old_line or thread.new_line):
            return thread.old_line, thread.new_line
        file = self.files(version).get(thread.path)
        if not file:
            return None
        if thread.new_line:
            pushed = self.repository.diff(thread.version.head, version.head).get(thread.path)
            line = file.new_lines.get(pushed.follow(thread.new_line) if pushed else thread.new_line)
        else:
            line = file.old_lines.get(thread.old_line)
        return (line.old, line.new) if line and bool(line.new) == bool(thread.new_line) else None

    # What people do

    def comment_as(self, login, body):
        self.comments.append(comment := self.new_comment(login, body))
        return comment

    def thread_as(self, login, body, path, line):
        file = self.files()[path]
        thread = self.new_thread(login, body, self.current_version(), file, file.new_lines[line])
        self.threads.append(thread)
        return thread

    def reply_as(self, login, thread, body):
        thread.replies.append(reply := self.new_comment(login, body))
        return reply

    def resolve_as(self, login, thread):
        """A person takes a minute over it."""
        thread.resolved_by, thread.resolved_at = login, timestamp(next(itertools.islice(self._ticks, 60, None)))
        next(itertools.islice(self._ticks, 60, None))

    def unresolve(self, thread):
        thread.resolved_by = None

    # What goes wrong

    def add_job(self, name, log=b"", **facts):
        """A job of the pipeline that `ci_env` describes, failed unless `state` says otherwise."""
        self.jobs.append(job := Job(self.jobs[-1].id + 1, name, log.encode() if isinstance(log, str) else log, **facts))
        return job

    def inject(self, method, path_regex, *, status=500, saved=False, times=1, headers=None, body=None, delay=0):
        """Fail the next matching requests after `delay` seconds. With `saved`, they take effect first."""
        response = Response({"message": f"{status} Error"} if body is None else body, status, headers or {})
        self._faults.append(Fault(method, path_regex, times, lambda _: response, saved, delay))

    def throttle(self, method, path_regex, times=1, retry_after=1, **variant):
        def answer(request):
            return self.rate_limited(request, retry_after, **variant)

        wait = 60 if retry_after is None else retry_after
        self._faults.append(Fault(method, path_regex, times, answer, retry_after=wait))

    def refuse_position(self, path, line):
        self.refused_positions.add((path, line))

    # Serving

    def handle(self, request):
        fetch = re.fullmatch(r"(.+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)", request.path)
        with self._lock:
            if not fetch and self.is_write(request):
                self.writes.append(request)
            fault = self._faults.take(request)
        if not fault or fault.saved:
            try:
                if fetch:
                    response = self.answer_git(request, *fetch.groups())
                else:
                    with self._lock:
                        response = self.answer_api(request)
            except Refusal as refusal:
                response = refusal.response
        if fault:
            self._closing.wait(fault.delay)
            return fault.answer(request)
        return response

    def is_write(self, request):
        return request.method != "GET"

    def answer_git(self, request, path, endpoint):
        project = (self.url + path).removeprefix(self.server_url + "/")
        if project not in (self.project, self.source_project):
            return Response(b"Repository not found.\n", 404)
        credentials = basic_credentials(request)
        if (self.private or credentials) and not (credentials and self.may_fetch(*credentials)):
            return Response(b"Access denied.\n", 401, {"WWW-Authenticate": 'Basic realm="git"'})
        self.sync()
        # One repository plays both projects, and the parent has no branch of the fork's.
        hidden = f"refs/heads/{self.source}" if project != self.source_project else None
        return serve_git(self.repository.path, request, endpoint, hidden)

    def find_route(self, request):
        """The handler, its decoded path arguments and its access marks, or None."""
        address = self.url + request.path
        if address.startswith(self.api_url + "/"):
            for method, pattern, access, handler in self._routes:
                if method == request.method and (found := pattern.fullmatch(address.removeprefix(self.api_url))):
                    return handler, [unquote(group) for group in found.groups()], access
        return None

    def paginate(self, request, items, shape, most=100):
        query = request.query

        def number(name, default):
            return int(query[name]) if query.get(name, "").isdecimal() and int(query[name]) else default

        page, size = number("page", 1), min(number("per_page", self.default_page_size), most, self.page_size)
        last = max(1, math.ceil(len(items) / size))
        pages = {"prev": page - 1, "next": page + 1, "first": 1, "last": last}
        pages = {relation: n for relation, n in pages.items() if 1 <= n <= last}
        links = {
            relation: f'<{self.url}{request.path}?{urlencode(query | {"page": n})}>; rel="{relation}"'
            for relation, n in pages.items()
        }
        shown = [shaped for item in items[(page - 1) * size : page * size] if (shaped := shape(item))]
        return Response(shown, headers=self.page_headers(links, pages, page, size, len(items)))

    # Storing

    def new_comment(self, login, body):
        tick = next(self._ticks)
        # Real ids have outgrown 32 bits.
        return Comment(3_000_000_000 + tick, login, body, timestamp(tick), timestamp(tick))

    def new_thread(self, login, body, version, file=None, line=None):
        root = self.new_comment(login, body)
        paths = (file.path, file.old_path) if file else (None, None)
        lines = (line.old, line.new) if line else (None, None)
        return Thread(self.thread_id(root), root, version, *paths, *lines)

    def rewrite(self, comment, body):
        self.notify(body, comment.body)
        comment.body, comment.updated_at = body, timestamp(next(self._ticks))

    def notify(self, body, before=""):
        already = mentioned(before)
        self.mentions += [name for name in mentioned(body) if name not in already]

    def remove(self, comment, thread=None):
        if not thread:
            self.comments.remove(comment)
        elif comment is not thread.root:
            thread.replies.remove(comment)
        elif thread.replies:
            thread.root = thread.replies.pop(0)
        else:
            self.threads.remove(thread)

    def thread_comments(self):
        """Pairs of a comment and its thread, oldest first."""
        pairs = [(comment, thread) for thread in self.threads for comment in thread.comments]
        return sorted(pairs, key=lambda pair: pair[0].id)

    def is_refused(self, file, line):
        return (file.path, line.new or line.old) in self.refused_positions

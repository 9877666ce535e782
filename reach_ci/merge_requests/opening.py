"""Open a merge request for a run: its commits, whose settings count, and the session with its forge."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import structs

from reach_ci.config.environment import Environment
from reach_ci.config.project import Project
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError, UsageError
from reach_ci.core.events import Say
from reach_ci.forges.discussion import Account
from reach_ci.forges.locate import from_url
from reach_ci.forges.merge_request import MergeRequest
from reach_ci.forges.merge_request_session import MergeRequestSession
from reach_ci.forges.platform import connect, platform_of
from reach_ci.forges.protocol import AccessRefused, Details
from reach_ci.forges.table import HELPER_VARIABLES, TOKEN_VARIABLES
from reach_ci.git.change_range import ChangeRange
from reach_ci.git.fetch import Fetcher
from reach_ci.git.repository import GitError, Repository
from reach_ci.merge_requests.pipeline_range import fetcher_for, merge_request_range, target_tip

_PARTS = {"mr": "comment", "mr=description": "description"}


class OnMergeRequest:
    def __init__(
        self,
        recipe: str,
        destinations: Sequence[str],
        environment: Environment,
        deadline: Deadline,
        say: Say,
        *,
        with_history: bool,
    ) -> None:
        self._recipe = recipe
        self._uses = frozenset(_PARTS[name] for name in destinations if name in _PARTS)
        self._environment = environment
        self._deadline = deadline
        self._say = say
        self._with_history = with_history

    def _mr_session(self, request: MergeRequest) -> MergeRequestSession:
        mr_session = MergeRequestSession(
            request, token_for(request, self._environment), self._recipe, self._uses, self._deadline, self._say
        )
        if request.commenter:  # Such a run gets the project's secrets, even for a fork.
            details = mr_session.details()
            is_strangers = details.is_fork and not mr_session.may_write(Account(request.commenter))
            mr_session.request = structs.replace(_completed(request, details), is_strangers=is_strangers)
        return mr_session

    def _change_range(self, mr_session: MergeRequestSession, fetcher: Fetcher) -> ChangeRange:
        missing = fetcher.missing(mr_session.request.base, mr_session.request.head)
        mr_session.start_asking()  # Only now, or loading the forge's library would hold up the start of the fetch.
        return merge_request_range(mr_session.request, fetcher, missing, self._say, with_history=self._with_history)

    def in_pipeline(self, request: MergeRequest, here: Project) -> tuple[Project, ChangeRange, MergeRequestSession]:
        if here.repository is None:
            # Without git, actions/checkout unpacks an archive instead.
            first = "check the repository out first (actions/checkout, GIT_STRATEGY)"
            raise UsageError(
                f"the job has no git clone; {first if shutil.which('git') else 'install git before the checkout'}"
            )
        mr_session = self._mr_session(request)
        change_range = self._change_range(mr_session, fetcher_for(request, here.repository, mr_session.token))
        return Project(here.folder, here.repository, change_range.pin), change_range, mr_session

    def without_change(self, request: MergeRequest, here: Project) -> tuple[Project, None, MergeRequestSession]:
        """For a run that comments but reads no code, and so must work where the clone is what failed."""
        mr_session = self._mr_session(request)
        mr_session.start_asking()
        return target_branch_project(request, here, self._say), None, mr_session

    def at_url(self, url: str, here: Project, cleanup: ExitStack) -> tuple[Project, ChangeRange, MergeRequestSession]:
        mr_session = self._mr_session(look_up(url, self._environment, self._deadline, self._say))
        request = mr_session.request
        if here.repository and (remote := _remote_of(request, here.repository)):
            change_range = self._change_range(
                mr_session,
                Fetcher(
                    here.repository,
                    [remote, request.clone_url],
                    request.clone_url,
                    mr_session.token,
                    "",
                    HELPER_VARIABLES,
                ),
            )
            return Project(here.folder, here.repository, change_range.pin), change_range, mr_session
        return self._in_scratch(mr_session, cleanup)

    def for_server(
        self, forge: str, server: str, project: str, number: int, cleanup: ExitStack
    ) -> tuple[Project, ChangeRange, MergeRequestSession]:
        """Nobody reads a server's output, so a review that it could not post is a failure."""
        request = platform_of(forge).from_url(server, project, number)[0]
        if not token_for(request, self._environment):
            raise UsageError(f"{TOKEN_VARIABLES[forge]} is not set; set it wherever the server's tasks run")
        request = _with_details(request, self._environment, self._deadline, self._say)
        return self._in_scratch(self._mr_session(request), cleanup)

    def _in_scratch(
        self, mr_session: MergeRequestSession, cleanup: ExitStack
    ) -> tuple[Project, ChangeRange, MergeRequestSession]:
        """The run works as its pipeline would, on a clone of its own."""
        request = mr_session.request
        scratch = Repository(
            Path(cleanup.enter_context(tempfile.TemporaryDirectory())).resolve(), self._deadline, is_scratch=True
        )
        scratch.run("init", "--quiet")
        scratch.keep_reading_until(cleanup)
        fetcher = Fetcher(scratch, [request.clone_url], request.clone_url, mr_session.token, "", HELPER_VARIABLES)
        change_range = self._change_range(mr_session, fetcher)
        return Project(scratch.root, scratch, change_range.pin), change_range, mr_session


def token_for(request: MergeRequest, environment: Environment) -> str:
    return (environment.get(TOKEN_VARIABLES[request.forge]) or "").strip()


def look_up(url: str, environment: Environment, deadline: Deadline, say: Say) -> MergeRequest:
    """Ask the forge for what a pipeline's variables would have said."""
    failures = []
    for request in from_url(url):
        try:
            return _with_details(request, environment, deadline, say)
        except ToolError as error:
            failures.append(error)
            if error.retryable or getattr(error, "status", 0) == 401:
                break
    likeliest = next((each for each in failures if isinstance(each, AccessRefused)), failures[0])
    raise ToolError(f"{likeliest}. Check the address after --mr too")


def _with_details(request: MergeRequest, environment: Environment, deadline: Deadline, say: Say) -> MergeRequest:
    return _completed(request, connect(request, token_for(request, environment), deadline, say).details())


def _completed(request: MergeRequest, details: Details) -> MergeRequest:
    known = {name: getattr(details, name) for name in ("head", "base", "target_branch", "title", "description")}
    return structs.replace(request, **known, badges=details.badges)


def _remote_of(request: MergeRequest, repository: Repository) -> str | None:
    """The remote that is the merge request's project, or `origin` if this clone is related to it in another way."""
    remotes = [
        row.split(" ", 1) for row in (repository.ask("config", "--get-regexp", r"^remote\..*\.url$") or "").splitlines()
    ]
    for key, url in remotes:
        if url.lower().rstrip("/").removesuffix(".git").endswith(request.project.lower()):
            return key.removeprefix("remote.").removesuffix(".url")
    is_local = any(key == "remote.origin.url" and url.startswith(("/", ".", "file:")) for key, url in remotes)
    return "origin" if is_local or repository.commit(request.head) else None


def target_branch_project(request: MergeRequest, here: Project, say: Say) -> Project:
    """For a run in a merge request's pipeline that needs only the settings."""
    if here.repository:
        with suppress(GitError):
            fetcher = fetcher_for(request, here.repository, os.environ.get(TOKEN_VARIABLES[request.forge], ""))
            return here.pinned(target_tip(request, fetcher, say, []))
        say("WARNING", f"The project's settings are not read, because {request.target_branch} could not be fetched")
    return here.pinned(None)

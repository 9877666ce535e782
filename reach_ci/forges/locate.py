"""Which merge request is meant: the one whose pipeline this is, or the one at a URL."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from reach_ci.core.errors import UsageError
from reach_ci.forges.merge_request import MergeRequest


def ci_server(forge: str, env: Mapping[str, str]) -> MergeRequest:
    """The forge and the project that a job runs in, whatever started it."""
    if forge == "gitlab":
        api_url = env.get("CI_API_V4_URL") or f"{env.get('CI_SERVER_URL', '').rstrip('/')}/api/v4"
        project, ca_file = env.get("CI_PROJECT_ID", ""), env.get("CI_SERVER_TLS_CA_FILE", "")
    else:
        api_url = env.get("GITHUB_API_URL") or "https://api.github.com"
        project, ca_file = env.get("GITHUB_REPOSITORY", ""), env.get("NODE_EXTRA_CA_CERTS", "")
    return MergeRequest(forge=forge, api_url=api_url, project=project, ca_file=ca_file)


def from_pipeline(env: Mapping[str, str]) -> MergeRequest | None:
    if env.get("CI_MERGE_REQUEST_IID", "").isdecimal():
        return _gitlab(env)
    return _github(env) if env.get("GITHUB_EVENT_NAME") in ("pull_request", "pull_request_target") else None


def _gitlab(env: Mapping[str, str]) -> MergeRequest:
    def known(name: str) -> str:
        return env.get(f"CI_MERGE_REQUEST_{name}", "")

    project = known("PROJECT_ID") or env.get("CI_PROJECT_ID", "")
    project_url = known("PROJECT_URL") or env.get("CI_PROJECT_URL", "")
    return structs.replace(
        ci_server("gitlab", env),
        project=project,
        number=int(known("IID")),
        clone_url=project_url and f"{project_url}.git",
        # With merged results, CI_COMMIT_SHA is a merge that is on neither branch.
        head=known("SOURCE_BRANCH_SHA") or env.get("CI_COMMIT_SHA", ""),
        base=known("DIFF_BASE_SHA"),
        target_branch=known("TARGET_BRANCH_NAME"),
        target_tip=known("TARGET_BRANCH_SHA"),
        title=known("TITLE"),
        description=known("DESCRIPTION"),
        in_pipeline=True,
        runs_in_fork=env.get("CI_PROJECT_ID", project) != project,
        is_outsiders=(known("SOURCE_PROJECT_ID") or env.get("CI_PROJECT_ID", project)) != project,
    )


def github_event(env: Mapping[str, str]) -> Any:
    try:
        return json.loads(Path(env.get("GITHUB_EVENT_PATH", "")).read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read the event in GITHUB_EVENT_PATH ({error}); pass that file into the job") from None


def _github(env: Mapping[str, str]) -> MergeRequest:
    event = github_event(env)
    project = env.get("GITHUB_REPOSITORY", "")
    try:
        pull = event["pull_request"]
        source = pull["head"].get("repo", {"full_name": project}) or {}  # Null once the fork is deleted.
        is_outsiders = source.get("full_name", project) != project or env.get("GITHUB_ACTOR") == "dependabot[bot]"
        return structs.replace(
            ci_server("github", env),
            graphql_url=env.get("GITHUB_GRAPHQL_URL", ""),
            number=int(pull.get("number") or event["number"]),
            clone_url=f"{server}/{project}.git" if (server := env.get("GITHUB_SERVER_URL")) else "",
            head=pull["head"]["sha"],
            target_branch=pull["base"].get("ref") or env.get("GITHUB_BASE_REF", ""),
            target_tip=pull["base"].get("sha", ""),
            title=pull.get("title") or "",
            description=pull.get("body") or "",
            in_pipeline=True,
            # pull_request_target does get secrets, whoever opened the pull request.
            is_outsiders=is_outsiders and env["GITHUB_EVENT_NAME"] == "pull_request",
        )
    except (KeyError, TypeError, ValueError) as error:
        raise UsageError(f"the event in GITHUB_EVENT_PATH is no pull request's; it lacks {error}") from None


def from_url(url: str) -> list[MergeRequest]:
    """The ways to read the URL, likeliest first: GitLab may live below a path, which looks like a group."""
    found = re.match(r"(https?://)(?:[^/@]*@)?([^/]+)/(.+?)/(?:-/)?(merge_requests|pull)/(\d+)(?:[/?#]|$)", url.strip())
    if not found:
        raise UsageError("--mr takes an address such as https://HOST/GROUP/PROJECT/-/merge_requests/1 or .../pull/1")
    server, path, number = found[1] + found[2], found[3], int(found[5])
    shared: dict[str, Any] = {"number": number, "clone_url": f"{server}/{path}.git"}
    if found[4] == "pull":
        return [MergeRequest(forge="github", api_url=github_api_url(server), project=path, **shared)]
    parts = path.split("/")
    return [
        MergeRequest(
            forge="gitlab",
            api_url="/".join([server, *parts[:depth], "api/v4"]),
            project="/".join(parts[depth:]),
            **shared,
        )
        for depth in range(max(1, min(len(parts) - 1, 3)))
    ]


def github_api_url(server: str) -> str:
    is_hosted = server.endswith(("//github.com", ".ghe.com"))
    return server.replace("://", "://api.") if is_hosted else f"{server}/api/v3"

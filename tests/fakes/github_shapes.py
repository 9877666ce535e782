"""The REST documents of the fake GitHub. Every URL points back at the fake, because clients follow them."""

import base64
from urllib.parse import quote

from .forge import account_id
from .forge_records import timestamp

USER_LINKS = "followers following gists starred subscriptions organizations repos events received_events"
REPOSITORY_LINKS = (
    "archive assignees blobs branches collaborators comments commits compare contents contributors deployments "
    "downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels "
    "languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags "
    "teams trees"
)
REPOSITORY_COUNTS = (
    "forks forks_count network_count open_issues open_issues_count size stargazers_count subscribers_count "
    "watchers watchers_count"
)
REPOSITORY_FLAGS = "archived disabled has_discussions has_downloads has_issues has_pages has_projects has_wiki"
FILE_STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}
DATES = {"created_at": timestamp(), "updated_at": timestamp()}


def node_id(kind, number):
    return f"{kind}_{base64.urlsafe_b64encode(str(number).encode()).decode().rstrip('=')}"


def identity(kind, number):
    return {"id": number, "node_id": node_id(kind, number)}


def inaccessible(grant):
    return "Resource not accessible by " + ("integration" if grant.kind == "installation" else "personal access token")


def links(**urls):
    return {name: {"href": url} for name, url in urls.items()}


def api(forge, path):
    return f"{forge.api_url}/repos/{forge.project}/{path}"


def user(forge, login):
    url = f"{forge.api_url}/users/{quote(login)}"
    return {
        **identity("U", account_id(login)),
        **{f"{name}_url": f"{url}/{name}" for name in USER_LINKS.split()},
        "login": login,
        "type": "Bot" if login.endswith("[bot]") else "User",
        "site_admin": False,
        "url": url,
        "html_url": f"{forge.url}/{quote(login)}",
        "avatar_url": f"{forge.url}/avatars/{quote(login)}",
        "gravatar_id": "",
    }


def profile(forge, login):
    blank = dict.fromkeys(["name", "company", "blog", "location", "email", "hireable", "bio"])
    counts = dict.fromkeys(["public_repos", "public_gists", "followers", "following"], 0)
    return user(forge, login) | blank | counts | DATES


def repository(forge, full_name):
    owner, name = full_name.split("/")
    url, page = f"{forge.api_url}/repos/{full_name}", f"{forge.url}/{full_name}"
    return {
        **identity("R", account_id(full_name)),
        **{f"{link}_url": f"{url}/{link}" for link in REPOSITORY_LINKS.split()},
        **dict.fromkeys(REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(REPOSITORY_FLAGS.split(), False),
        **dict.fromkeys(["description", "homepage", "language", "license", "mirror_url"]),
        **dict.fromkeys(["clone_url", "git_url", "ssh_url"], page + ".git"),
        **DATES,
        "name": name,
        "full_name": full_name,
        "owner": user(forge, owner),
        "private": forge.private,
        "fork": full_name != forge.project,
        "default_branch": forge.target,
        "url": url,
        "html_url": page,
        "svn_url": page,
        "pushed_at": timestamp(),
    }


def branch(forge, project, name, sha):
    owner = project.partition("/")[0]
    repo = repository(forge, project)
    return {"label": f"{owner}:{name}", "ref": name, "sha": sha, "user": repo["owner"], "repo": repo}


def pull(forge):
    version, merge = forge.current_version(), forge.merge_commit
    files = forge.files(version).values()
    related = {
        "html": forge.web_url,
        "issue": api(forge, "issues/1"),
        "comments": api(forge, "issues/1/comments"),
        "commits": api(forge, "pulls/1/commits"),
        "review_comments": api(forge, "pulls/1/comments"),
        "review_comment": api(forge, "pulls/comments{/number}"),
        "statuses": api(forge, f"statuses/{version.head}"),
    }
    return {
        **identity("PR", 9001),
        **{f"{name}_url": url for name, url in related.items()},
        **dict.fromkeys(["milestone", "assignee", "auto_merge", "closed_at", "merged_at", "merged_by"]),
        **DATES,
        "_links": links(self=api(forge, "pulls/1"), **related),
        "url": api(forge, "pulls/1"),
        "diff_url": forge.web_url + ".diff",
        "patch_url": forge.web_url + ".patch",
        "number": 1,
        "state": "open" if forge.open else "closed",
        "title": forge.title,
        "body": forge.description or None,
        "user": user(forge, forge.author),
        "author_association": "CONTRIBUTOR" if forge.fork else "MEMBER",
        "draft": forge.draft,
        "labels": [label(forge, name) for name in forge.labels],
        "locked": False,
        "head": branch(forge, forge.source_project, forge.source, version.head),
        "base": branch(forge, forge.project, forge.target, version.start),
        "merged": False,
        "mergeable": bool(merge),
        "mergeable_state": "clean" if merge else "dirty",
        "merge_commit_sha": merge,
        "maintainer_can_modify": False,
        "comments": len(forge.comments),
        "review_comments": len(forge.thread_comments()),
        "commits": len(forge.repository.commits(version.start, version.head)),
        "additions": sum(file.additions for file in files),
        "deletions": sum(file.deletions for file in files),
        "changed_files": len(files),
    }


def file(forge, file):
    head, path = forge.head, quote(file.path)
    return {
        "sha": file.blob,
        "filename": file.path,
        "status": FILE_STATUSES[file.status],
        "additions": file.additions,
        "deletions": file.deletions,
        "changes": file.additions + file.deletions,
        "blob_url": f"{forge.project_url}/blob/{head}/{path}",
        "raw_url": f"{forge.project_url}/raw/{head}/{path}",
        "contents_url": api(forge, f"contents/{path}?ref={head}"),
        **({"patch": file.patch.removesuffix("\n")} if file.patch else {}),
        **({"previous_filename": file.old_path} if file.status == "R" else {}),
    }


def authored(forge, kind, record):
    author = {"user": user(forge, record.author), "author_association": "NONE"}
    return identity(kind, record.id) | author | {"body": record.body}


def issue_comment(forge, comment):
    return authored(forge, "IC", comment) | {
        "url": api(forge, f"issues/comments/{comment.id}"),
        "html_url": f"{forge.web_url}#issuecomment-{comment.id}",
        "issue_url": api(forge, "issues/1"),
        "created_at": comment.created_at,
        "updated_at": comment.updated_at,
    }


def review(forge, review):
    page = f"{forge.web_url}#pullrequestreview-{review.id}"
    return authored(forge, "PRR", review) | {
        "state": review.state,
        "commit_id": review.commit,
        "html_url": page,
        "pull_request_url": api(forge, "pulls/1"),
        "_links": links(html=page, pull_request=api(forge, "pulls/1")),
        **({} if review.state == "PENDING" else {"submitted_at": timestamp()}),
    }


def review_comment(forge, comment, thread):
    url, page = api(forge, f"pulls/comments/{comment.id}"), f"{forge.web_url}#discussion_r{comment.id}"
    lines, original = forge.current_lines(thread), thread.new_line or thread.old_line
    shape = authored(forge, "PRRC", comment) | {
        "url": url,
        "html_url": page,
        "pull_request_url": api(forge, "pulls/1"),
        "_links": links(self=url, html=page, pull_request=api(forge, "pulls/1")),
        "pull_request_review_id": comment.review_id,
        "path": thread.path,
        "diff_hunk": "",
        "commit_id": forge.head if lines else thread.version.head,
        "original_commit_id": thread.version.head,
        "subject_type": "line" if original else "file",
        "start_line": None,
        "original_start_line": thread.start_line,
        "start_side": thread.start_side,
        "created_at": comment.created_at,
        "updated_at": comment.updated_at,
    }
    if original:
        shape |= {"original_line": original, "side": "RIGHT" if thread.new_line else "LEFT"}
    if original and lines:
        shape["line"] = lines[1] or lines[0]
        shape["start_line"] = thread.start_line and thread.start_line + shape["line"] - original
    if comment is not thread.root:
        shape["in_reply_to_id"] = thread.root.id
    return shape


def label(forge, name):
    known = {"id": len(name), "node_id": "LA_1", "url": f"{forge.api_url}/repos/{forge.project}/labels/{len(name)}"}
    return known | {"name": name, "description": None, "color": "ededed", "default": False}

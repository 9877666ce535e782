"""The JSON documents of the fake GitLab."""

from .forge import account_id
from .forge_records import timestamp

# The instance-wide id differs from the iid, so a client that confuses them gets a 404.
MERGE_REQUEST_ID = 9001


def user(forge, login):
    return {
        "id": account_id(login),
        "username": login,
        "name": login.title(),
        "state": "active",
        "avatar_url": None,
        "web_url": f"{forge.server_url}/{login}",
    }


def token(grant):
    return {
        "id": 1,
        "name": "review",
        "user_id": account_id(grant.login),
        "scopes": list(grant.scopes),
        "active": True,
        "revoked": False,
        "created_at": timestamp(),
        "expires_at": None,
    }


def project(forge, in_fork):
    path = forge.fork_project if in_fork else forge.project
    return {
        "id": forge.fork_project_id if in_fork else forge.project_id,
        "name": "project",
        "path": "project",
        "path_with_namespace": path,
        "description": None,
        "default_branch": forge.target,
        "visibility": "private" if forge.private else "public",
        "web_url": f"{forge.server_url}/{path}",
        "http_url_to_repo": f"{forge.server_url}/{path}.git",
    }


def diff_refs(version):
    return {"base_sha": version.base, "start_sha": version.start, "head_sha": version.head}


def merge_request(forge):
    current = forge.current_version()
    changed = len(forge.files(current))
    return {
        "id": MERGE_REQUEST_ID,
        "iid": 1,
        "project_id": forge.project_id,
        "source_project_id": forge.source_project_id,
        "target_project_id": forge.project_id,
        "source_branch": forge.source,
        "target_branch": forge.target,
        "title": forge.title,
        "description": forge.description or None,
        "state": "opened" if forge.open else "closed",
        "draft": forge.draft,
        "work_in_progress": forge.draft,
        "author": user(forge, forge.author),
        "assignees": [],
        "reviewers": [],
        "labels": forge.labels,
        "sha": current.head,
        "diff_refs": diff_refs(current),
        "changes_count": "1000+" if changed > 1000 else str(changed),
        "references": {"short": "!1", "full": f"{forge.project}!1"},
        "web_url": forge.web_url,
        "created_at": timestamp(),
        "updated_at": timestamp(),
    }


def version(forge, version):
    return {
        "id": forge.versions.index(version) + 1,
        "merge_request_id": MERGE_REQUEST_ID,
        "base_commit_sha": version.base,
        "start_commit_sha": version.start,
        "head_commit_sha": version.head,
        "state": "collected",
        "created_at": timestamp(),
    }


def commit(forge, commit):
    return {
        "id": commit.sha,
        "short_id": commit.sha[:8],
        "parent_ids": commit.parents.split(),
        "title": commit.message.partition("\n")[0],
        "message": commit.message,
        "author_name": commit.author,
        "author_email": commit.email,
        "authored_date": commit.date,
        "committed_date": commit.date,
        "created_at": commit.date,
        "web_url": f"{forge.project_url}/-/commit/{commit.sha}",
    }


def branch(forge, name, sha):
    default = name == forge.target
    return {"name": name, "default": default, "protected": default, "commit": {"id": sha, "short_id": sha[:8]}}


def diff(file):
    return {
        "old_path": file.old_path,
        "new_path": file.path,
        "a_mode": file.old_mode.lstrip("0") or "0",
        "b_mode": file.new_mode.lstrip("0") or "0",
        "new_file": file.status == "A",
        "renamed_file": file.status == "R",
        "deleted_file": file.status == "D",
        "generated_file": False,
        "collapsed": False,
        "too_large": False,
        "diff": file.patch,
    }


def position(forge, thread):
    """A position moves to the latest version for as long as its line survives."""
    lines = forge.current_lines(thread)
    old_line, new_line = lines or (thread.old_line, thread.new_line)
    return diff_refs(forge.current_version() if lines else thread.version) | {
        "position_type": "text" if old_line or new_line else "file",
        "old_path": thread.old_path,
        "new_path": thread.path,
        "old_line": old_line,
        "new_line": new_line,
    }


def note(forge, note, thread=None):
    shape = {
        "id": note.id,
        "type": None,
        "body": note.body,
        "author": user(forge, note.author),
        "created_at": note.created_at,
        "updated_at": note.updated_at,
        "system": note in forge.system_notes or note in forge.push_notes,
        "noteable_id": MERGE_REQUEST_ID,
        "noteable_iid": 1,
        "noteable_type": "MergeRequest",
        "project_id": forge.project_id,
        "resolvable": bool(thread),
        "internal": False,
    }
    if thread:
        resolver = user(forge, thread.resolved_by) if thread.resolved else None
        shape |= {"type": "DiscussionNote", "resolved": thread.resolved, "resolved_by": resolver}
        shape["resolved_at"] = thread.resolved_at if thread.resolved else None
        if thread.path:
            shape |= {"type": "DiffNote", "position": position(forge, thread)}
    return shape


def discussion(forge, first, thread):
    return {
        "id": thread.id if thread else forge.thread_id(first),
        "individual_note": not thread,
        "notes": [note(forge, each, thread) for each in (thread.comments if thread else [first])],
    }

"""The part of GitHub's GraphQL API that reads and resolves review threads. Its errors come with status 200."""

from functools import partial

from . import github_shapes as shapes
from .forge import account_id
from .graphql_subset import FieldError, Invalid, Operation

PAGING = {"first": "Int", "after": "String"}
ACCOUNT = {"login": "String", "id": "ID", "databaseId": "Int"}
THREAD_INPUT = {"threadId": "ID!", "clientMutationId": "String"}
SCHEMA = {
    "Query": {"viewer": "User", "repository": ("Repository", {"owner": "String!", "name": "String!"})},
    "Mutation": {
        "resolveReviewThread": ("ThreadPayload", {"input": "ResolveReviewThreadInput!"}),
        "unresolveReviewThread": ("ThreadPayload", {"input": "UnresolveReviewThreadInput!"}),
    },
    "ResolveReviewThreadInput": THREAD_INPUT,
    "UnresolveReviewThreadInput": THREAD_INPUT,
    "ThreadPayload": {"thread": "PullRequestReviewThread", "clientMutationId": "String"},
    "Actor": {"login": "String"},
    "User": ACCOUNT,
    "Bot": ACCOUNT,
    "Repository": {"pullRequest": ("PullRequest", {"number": "Int!"})},
    "PullRequest": {
        "id": "ID",
        "headRefOid": "GitObjectID",
        "reviewThreads": ("PullRequestReviewThreadConnection", PAGING),
    },
    "PageInfo": {"hasNextPage": "Boolean", "endCursor": "String"},
    **{
        f"{node}Connection": {"nodes": node, "pageInfo": "PageInfo", "totalCount": "Int"}
        for node in ("PullRequestReviewThread", "PullRequestReviewComment")
    },
    "PullRequestReviewThread": {
        **dict.fromkeys(["isResolved", "isOutdated", "viewerCanResolve", "viewerCanUnresolve"], "Boolean"),
        **dict.fromkeys(["line", "originalLine", "startLine", "originalStartLine"], "Int"),
        "id": "ID",
        "path": "String",
        "diffSide": "DiffSide",
        "resolvedBy": "User",
        "comments": ("PullRequestReviewCommentConnection", PAGING),
    },
    "PullRequestReviewComment": {
        "id": "ID",
        "fullDatabaseId": "BigInt",
        "body": "String",
        "url": "URI",
        "createdAt": "DateTime",
        "viewerDidAuthor": "Boolean",
        "author": "Actor",
    },
}


def is_mutation(request):
    try:
        return Operation(request.json["query"]).root == "Mutation"
    except (Invalid, ValueError, KeyError, TypeError):
        return False


def answer_graphql(forge, call):
    query, variables = call.params.get("query"), call.params.get("variables") or {}
    try:
        if not isinstance(query, str) or not isinstance(variables, dict):
            raise Invalid("A query attribute must be specified and must be a string.")
        return Operation(query).run(SCHEMA, Graph(forge, call.grant).roots(), variables)
    except Invalid as invalid:
        return {"errors": [{"message": str(invalid)}]}


class Graph:
    def __init__(self, forge, grant):
        self.forge, self.grant = forge, grant
        self.may_resolve = grant.write and forge.may_resolve

    def roots(self):
        return {
            "Query": {"viewer": self.account(self.grant.login, "viewer"), "repository": self.repository},
            "Mutation": {
                "resolveReviewThread": partial(self.set_resolved, True),
                "unresolveReviewThread": partial(self.set_resolved, False),
            },
        }

    def account(self, login, field):
        return {
            "__typename": "Bot" if field == "author" and login.endswith("[bot]") else "User",
            "login": login if field in self.forge.bot_suffix_in else login.removesuffix("[bot]"),
            "id": shapes.node_id("U", account_id(login)),
            "databaseId": account_id(login),
        }

    def repository(self, owner, name):
        if f"{owner}/{name}" != self.forge.project or not self.forge.may_read(self.grant):
            raise FieldError("NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return {"pullRequest": self.pull_request}

    def pull_request(self, number):
        if number != 1:
            raise FieldError("NOT_FOUND", f"Could not resolve to a PullRequest with the number of {number}.")
        threads = partial(self.connection, self.forge.threads, self.thread)
        return {"id": shapes.node_id("PR", 9001), "headRefOid": self.forge.head, "reviewThreads": threads}

    def connection(self, items, shape, first, after):
        if first is None:
            raise FieldError("MISSING_PAGINATION_BOUNDARIES", "You must provide a `first` or `last` value.")
        if not 0 <= first <= 100:
            raise FieldError("EXCESSIVE_PAGINATION", f"Requesting {first} records exceeds the `first` limit of 100.")
        cursors = [None, *(shapes.node_id("cursor", item.id) for item in items)]
        if after not in cursors:
            raise FieldError("INVALID_CURSOR_ARGUMENTS", f"`{after}` does not appear to be a valid cursor.")
        start = cursors.index(after)
        end = min(start + min(first, self.forge.page_size), len(items))
        return {
            "nodes": [shape(item) for item in items[start:end]],
            "pageInfo": {"hasNextPage": end < len(items), "endCursor": cursors[end] if end > start else None},
            "totalCount": len(items),
        }

    def thread(self, thread):
        rest = shapes.review_comment(self.forge, thread.root, thread)
        return {
            "id": thread.id,
            "path": thread.path,
            "line": rest.get("line"),
            "originalLine": rest.get("original_line"),
            "startLine": rest["start_line"],
            "originalStartLine": thread.start_line,
            "diffSide": rest.get("side", "RIGHT"),
            "isOutdated": "original_line" in rest and "line" not in rest,
            "isResolved": thread.resolved,
            "resolvedBy": self.account(thread.resolved_by, "resolvedBy") if thread.resolved else None,
            "viewerCanResolve": self.may_resolve and not thread.resolved,
            "viewerCanUnresolve": self.may_resolve and thread.resolved,
            "comments": partial(self.connection, thread.comments, self.comment),
        }

    def comment(self, comment):
        return {
            "id": shapes.node_id("PRRC", comment.id),
            "fullDatabaseId": str(comment.id),
            "body": comment.body,
            "url": f"{self.forge.web_url}#discussion_r{comment.id}",
            "createdAt": comment.created_at,
            "viewerDidAuthor": comment.author == self.grant.login,
            "author": self.account(comment.author, "author"),
        }

    def set_resolved(self, resolved, input):
        thread = next((thread for thread in self.forge.threads if thread.id == input["threadId"]), None)
        if not thread:
            raise FieldError("NOT_FOUND", f"Could not resolve to a node with the global id of '{input['threadId']}'.")
        if not self.may_resolve:
            raise FieldError("FORBIDDEN", shapes.inaccessible(self.grant))
        thread.resolved_by = (thread.resolved_by or self.grant.login) if resolved else None
        return {"thread": self.thread(thread), "clientMutationId": input["clientMutationId"]}

"""The reviews and review comments of the fake GitHub."""

from . import github_shapes as shapes
from .forge import route
from .forge_records import Review
from .github_checks import BODY_LIMIT, TOO_LONG, checked, checked_body, not_found, unprocessable, validation_failed
from .server import Response

REPOSITORY = "/repos/owner/repo"
PULL = REPOSITORY + "/pulls/1"
REVIEW = PULL + r"/reviews/(\d+)"
REVIEW_COMMENT = REPOSITORY + r"/pulls/comments/(\d+)"
RESOURCE = "PullRequestReviewComment"
STATES = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}
SIDES = ("LEFT", "RIGHT")
COMMENT_FIELDS = {
    "path": str,
    "body": str,
    "position": int,
    "line": int,
    "side": SIDES,
    "start_line": int,
    "start_side": SIDES,
}


class Misplaced(Exception):
    """Carries the wording of the review endpoint and that of the single-comment endpoint."""


def locate_line(file, comment):
    def find(side, number):
        return (file.old_lines if comment.get(side) == "LEFT" else file.new_lines).get(comment.get(number))

    if "position" in comment and "line" not in comment:
        line = next((line for line in file.lines if line.position == comment["position"]), None)
    else:
        line = find("side", "line")
    if not line:
        raise Misplaced("Line could not be resolved", "line must be part of the diff")
    if "start_line" in comment:
        start = find("start_side", "start_line")
        if not start or start.hunk != line.hunk:
            raise Misplaced(
                "Start line must be part of the same hunk as the line", "start_line must be in the same hunk"
            )
        if start.position >= line.position:
            raise Misplaced("Start line must precede the end line", "start_line must precede the end line")
    return line


class GitHubReviews:
    def thread_id(self, root):
        return shapes.node_id("PRRT", root.id)

    def version_at(self, commit):
        """The diff as of a commit of the pull request, which a test merge is not."""
        current = self.current_version()
        if commit is None:
            return current
        for version in reversed(self.versions):
            if version.head == commit:
                return version
        if any(each.sha == commit for each in self.repository.commits(current.start, current.head)):
            return self.repository.version(current.start, commit)
        raise Misplaced("The commit is not part of the pull request", "commit_id is not part of the pull request")

    def place(self, login, version, comment):
        if not (file := self.files(version).get(comment["path"])):
            raise Misplaced("Path could not be resolved", "path could not be resolved")
        if comment.get("subject_type") == "file":
            return self.new_thread(login, comment["body"], version, file)
        line = locate_line(file, comment)
        if self.is_refused(file, line):
            raise Misplaced("Line could not be resolved", "line must be part of the diff")
        thread = self.new_thread(login, comment["body"], version, file, line)
        if "start_line" in comment:
            thread.start_line, thread.start_side = comment["start_line"], comment.get("start_side", "RIGHT")
        return thread

    def visible_reviews(self, call):
        reader = call.grant and call.grant.login
        return [review for review in self.reviews if review.state != "PENDING" or review.author == reader]

    def find_review(self, call, review_id):
        for review in self.visible_reviews(call):
            if review.id == int(review_id):
                return review
        raise not_found()

    @route("GET", PULL + "/reviews")
    def list_reviews(self, call):
        return self.paginate(call.request, self.visible_reviews(call), lambda review: shapes.review(self, review))

    @route("POST", PULL + "/reviews")
    def create_review(self, call):
        params = checked(call.params, {"commit_id": str, "body": str, "event": tuple(STATES), "comments": list})
        login, body, event = call.grant.login, params.get("body", ""), params.get("event")
        comments = [checked(each, COMMENT_FIELDS, required=["path", "body"]) for each in params.get("comments", [])]
        if unknown := {name for comment in comments for name in comment} - COMMENT_FIELDS.keys():
            raise unprocessable(f"Field is not defined on DraftPullRequestReviewThread: {min(unknown)}")
        if any(len(text) > BODY_LIMIT for text in [body, *(comment["body"] for comment in comments)]):
            raise unprocessable(TOO_LONG)
        if not all(comment["body"].strip() for comment in comments):
            raise unprocessable("Body can't be blank")
        if event in ("COMMENT", "REQUEST_CHANGES") and not body.strip():
            raise unprocessable(f"Body is required when the event is {event}")
        if event in ("APPROVE", "REQUEST_CHANGES") and login == self.author:
            raise unprocessable("Can not approve or request changes on your own pull request")
        if any(review.state == "PENDING" for review in self.visible_reviews(call)):
            raise unprocessable("User can only have one pending review per pull request")
        try:
            version = self.version_at(params.get("commit_id"))
            threads = [self.place(login, version, comment) for comment in comments]
        except Misplaced as misplaced:
            raise unprocessable(misplaced.args[0]) from None
        return shapes.review(self, self.add_review(login, body, STATES.get(event, "PENDING"), version, threads))

    def add_review(self, login, body, state, version, threads):
        review = Review(self.new_comment(login, body).id, login, body, state, version.head, threads)
        self.reviews.append(review)
        if state != "PENDING":
            self.notify(body)
            for thread in threads:
                thread.root.review_id = review.id
                self.notify(thread.body)
                self.threads.append(thread)
        return review

    @route("DELETE", REVIEW)
    def delete_pending_review(self, call, review_id):
        review = self.find_review(call, review_id)
        if review.state != "PENDING":
            raise unprocessable("Can not delete a non-pending pull request review")
        self.reviews.remove(review)
        return shapes.review(self, review)

    @route("GET", PULL + "/comments")
    def list_review_comments(self, call):
        pairs = self.thread_comments()
        if call.request.query.get("direction") == "desc" and "sort" in call.request.query:
            pairs.reverse()
        return self.paginate(call.request, pairs, lambda pair: shapes.review_comment(self, *pair))

    @route("POST", PULL + "/comments")
    def create_review_comment(self, call):
        fields = COMMENT_FIELDS | {"commit_id": str, "in_reply_to": int, "subject_type": ("line", "file")}
        params = checked(call.params, fields)
        if "in_reply_to" in params:
            return self.reply(call, params["in_reply_to"])
        checked(params, fields, required=["commit_id", "path", *(["start_side"] if "start_line" in params else [])])
        checked_body(params, RESOURCE)
        try:
            version = self.version_at(params["commit_id"])
            thread = self.place(call.grant.login, version, params)
        except Misplaced as misplaced:
            reason = misplaced.args[1]
            raise validation_failed(RESOURCE, f"pull_request_review_thread.{reason.split()[0]}", reason) from None
        self.add_review(call.grant.login, "", "COMMENTED", version, [thread])
        return Response(shapes.review_comment(self, thread.root, thread), 201)

    @route("POST", PULL + r"/comments/(\d+)/replies")
    def reply(self, call, comment_id):
        comment, thread = self.find_review_comment(comment_id)
        if comment is not thread.root:
            raise validation_failed(RESOURCE, "in_reply_to", "Replies to replies are not supported")
        self.notify(body := checked_body(call.params, RESOURCE))
        return Response(shapes.review_comment(self, self.reply_as(call.grant.login, thread, body), thread), 201)

    @route("GET", REVIEW_COMMENT)
    def get_review_comment(self, call, comment_id):
        return shapes.review_comment(self, *self.find_review_comment(comment_id))

    @route("PATCH", REVIEW_COMMENT)
    def edit_review_comment(self, call, comment_id):
        comment, thread = self.find_review_comment(comment_id)
        self.rewrite(comment, checked_body(call.params, RESOURCE))
        return shapes.review_comment(self, comment, thread)

    @route("DELETE", REVIEW_COMMENT)
    def delete_review_comment(self, call, comment_id):
        self.remove(*self.find_review_comment(comment_id))
        return Response(status=204)

    def find_review_comment(self, comment_id):
        for comment, thread in self.thread_comments():
            if comment.id == int(comment_id):
                return comment, thread
        raise not_found()

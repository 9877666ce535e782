"""The notes and discussions of the fake GitLab."""

import hashlib

from . import gitlab_shapes as shapes
from .forge import Refusal, route
from .forge_records import Thread
from .forge_repository import Version
from .forge_text import split_quick_actions
from .server import Response

PROJECT = "/projects/([^/]+)"
MERGE_REQUEST = PROJECT + r"/merge_requests/(\d+)"
NOTE = r"/notes/(\d+)"
DISCUSSION = MERGE_REQUEST + r"/discussions/(\w+)"
NOTE_LIMIT = 1_000_000
FORBIDDEN = {"message": "403 Forbidden"}
COMMANDS_ONLY = {"commands_changes": {}, "summary": []}


def not_found(what):
    return Refusal(404, {"message": f"404 {what} Not Found"})


def missing(name):
    return Refusal(400, {"error": f"{name} is missing"})


def invalid_note(errors):
    return Refusal(400, {"message": f"400 Bad request - Note {{{errors}}}"})


def required(params, name):
    if params.get(name) is None:
        raise missing(name)
    if not isinstance(params[name], str):
        raise Refusal(400, {"error": f"{name} is invalid"})
    return params[name]


def line_number(position, name):
    value = position.get(name)
    if value is not None and not str(value).isdecimal():
        raise Refusal(400, {"error": f"position[{name}] is invalid"})
    return value if value is None else int(value)


class GitLabNotes:
    def system_note(self, body, login=None, visible=True):
        """GitLab drops notes the reader may not see after paging, so an invisible one leaves its page short."""
        note = self.new_comment(login or self.author, body)
        (self.system_notes if visible else self.hidden_notes).append(note)
        return note

    def notice_push(self, pusher, resolves=False):
        """Add the note that a push leaves where it changed a thread's line. A project may have it resolve them too."""
        for thread in self.threads:
            if not self.current_lines(thread) and not any(each in self.push_notes for each in thread.replies):
                self.push_notes.append(note := self.reply_as(pusher, thread, "changed this line in [version 2](#)"))
                if resolves and not thread.resolved:
                    thread.resolved_by, thread.resolved_at = pusher, note.created_at

    def thread_id(self, root):
        return hashlib.sha1(str(root.id).encode()).hexdigest()

    def may_manage(self, grant):
        return grant.role != "reporter" or grant.login == self.author

    def run_quick_actions(self, text):
        text, commands = split_quick_actions(text)
        self.quick_actions += commands
        return text

    def accept_body(self, call):
        """The text to store, which is empty if the note held only commands."""
        body = required(call.params, "body")
        if not body.strip():
            raise invalid_note(':note=>["can\'t be blank"]')
        if len(body) > NOTE_LIMIT:
            raise invalid_note(f':note=>["is too long (maximum is {NOTE_LIMIT} characters)"]')
        return self.run_quick_actions(body)

    def accept_new_body(self, call):
        if not (body := self.accept_body(call)):
            raise Refusal(202, COMMANDS_ONLY)
        self.notify(body)
        return body

    def single_notes(self):
        return [(note, None) for note in (*self.comments, *self.system_notes)]

    def find_note(self, note_id, discussion_id=None):
        for note, thread in self.single_notes() + self.thread_comments():
            if note.id == int(note_id) and discussion_id in (None, thread.id if thread else self.thread_id(note)):
                return note, thread
        raise not_found("Note")

    def find_discussion(self, discussion_id):
        """The first note and the thread. A note that stands alone is a discussion too, with no thread."""
        for note, thread in [(thread.root, thread) for thread in self.threads] + self.single_notes():
            if discussion_id == (thread.id if thread else self.thread_id(note)):
                return note, thread
        raise not_found("Discussion")

    def page_of_notes(self, call, pairs, shape, order=lambda note: note.id, newest_first=False):
        pairs = pairs + [(note, None) for note in self.hidden_notes]
        pairs.sort(key=lambda pair: order(pair[0]), reverse=newest_first)
        return self.paginate(call.request, pairs, lambda pair: pair[0] not in self.hidden_notes and shape(self, *pair))

    @route("GET", MERGE_REQUEST + "/notes", job=True)
    def list_notes(self, call):
        sort, order_by = call.params.get("sort", "desc"), call.params.get("order_by", "created_at")
        if sort not in ("asc", "desc") or order_by not in ("created_at", "updated_at"):
            raise Refusal(400, {"error": "sort or order_by does not have a valid value"})
        pairs = self.single_notes() + self.thread_comments()
        return self.page_of_notes(call, pairs, shapes.note, lambda note: getattr(note, order_by), sort == "desc")

    @route("GET", MERGE_REQUEST + NOTE, job=True)
    def get_note(self, call, note_id):
        return shapes.note(self, *self.find_note(note_id))

    @route("POST", MERGE_REQUEST + "/notes")
    def create_note(self, call):
        return Response(shapes.note(self, self.comment_as(call.grant.login, self.accept_new_body(call))), 201)

    @route("PUT", MERGE_REQUEST + NOTE)
    def edit_note(self, call, note_id):
        note, thread = self.editable_note(call, note_id)
        if body := self.accept_body(call):
            self.rewrite(note, body)
        else:
            self.remove(note, thread)
        return shapes.note(self, note, thread)

    @route("DELETE", MERGE_REQUEST + NOTE)
    def delete_note(self, call, note_id):
        self.remove(*self.editable_note(call, note_id))
        return Response(status=204)

    def editable_note(self, call, note_id):
        note, thread = self.find_note(note_id)
        if note in self.system_notes or (note.author != call.grant.login and call.grant.role != "maintainer"):
            raise Refusal(403, FORBIDDEN)
        return note, thread

    @route("GET", MERGE_REQUEST + "/discussions")
    def list_discussions(self, call):
        pairs = self.single_notes() + [(thread.root, thread) for thread in self.threads]
        return self.page_of_notes(call, pairs, shapes.discussion)

    @route("GET", DISCUSSION)
    def get_discussion(self, call, discussion_id):
        return shapes.discussion(self, *self.find_discussion(discussion_id))

    @route("POST", MERGE_REQUEST + "/discussions")
    def create_discussion(self, call):
        position = call.params.get("position")
        anchor = [self.current_version()] if position is None else self.locate(position)
        thread = self.new_thread(call.grant.login, self.accept_new_body(call), *anchor)
        if start := ((position or {}).get("line_range") or {}).get("start"):
            thread.start_line = line_number(start, "new_line") or line_number(start, "old_line")
        self.threads.append(thread)
        return Response(shapes.discussion(self, thread.root, thread), 201)

    def locate(self, position):
        if not isinstance(position, dict):
            raise Refusal(400, {"error": "position is invalid"})
        for name in ("base_sha", "start_sha", "head_sha", "position_type"):
            if not position.get(name):
                raise missing(f"position[{name}]")
        if position["position_type"] not in ("text", "file"):
            raise Refusal(400, {"error": "position[position_type] does not have a valid value"})
        old, new = line_number(position, "old_line"), line_number(position, "new_line")
        self.current_version()
        version = Version(position["base_sha"], position["start_sha"], position["head_sha"])
        # GitLab sometimes accepts other commits and shows a thread without code. Refusing makes that mistake visible.
        if version not in self.versions or not (position.get("old_path") and position.get("new_path")):
            raise invalid_note(':position=>["is incomplete"]')
        file = self.files(version).get(position["new_path"])
        if file and file.old_path == position["old_path"]:
            if position["position_type"] == "file":
                return version, file
            line = file.new_lines.get(new) or file.old_lines.get(old)
            if line and (line.old, line.new) == (old, new) and not self.is_refused(file, line):
                return version, file, line
        raise invalid_note(':line_code=>["can\'t be blank", "must be a valid line code"]')

    @route("POST", DISCUSSION + "/notes")
    def reply(self, call, discussion_id):
        first, thread = self.find_discussion(discussion_id)
        if first in self.system_notes:
            raise Refusal(400, {"message": "400 Bad request - Replies to system notes are not allowed."})
        body = self.accept_new_body(call)
        if not thread:
            self.comments.remove(first)
            self.threads.append(thread := Thread(discussion_id, first, self.current_version()))
        return Response(shapes.note(self, self.reply_as(call.grant.login, thread, body), thread), 201)

    @route("PUT", DISCUSSION + NOTE)
    def edit_discussion_note(self, call, discussion_id, note_id):
        note, thread = self.find_note(note_id, discussion_id)
        if ("body" in call.params) == ("resolved" in call.params):
            raise Refusal(400, {"error": "body, resolved: exactly one parameter must be provided"})
        if "body" in call.params:
            return self.edit_note(call, note_id)
        self.resolve_discussion(call, discussion_id)
        return shapes.note(self, note, thread)

    @route("DELETE", DISCUSSION + NOTE)
    def delete_discussion_note(self, call, discussion_id, note_id):
        self.find_note(note_id, discussion_id)
        return self.delete_note(call, note_id)

    @route("PUT", DISCUSSION)
    def resolve_discussion(self, call, discussion_id):
        first, thread = self.find_discussion(discussion_id)
        if "resolved" not in call.params:
            raise missing("resolved")
        if (resolved := str(call.params["resolved"]).lower()) not in ("true", "false"):
            raise Refusal(400, {"error": "resolved is invalid"})
        if not (thread and self.may_resolve and self.may_manage(call.grant)):
            raise Refusal(403, FORBIDDEN)
        thread.resolved_by = (thread.resolved_by or call.grant.login) if resolved == "true" else None
        return shapes.discussion(self, first, thread)

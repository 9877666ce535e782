"""The webhooks that a fake forge would send. As a real one does, it tells of a bot's own writes too."""

from .gitlab import FakeGitLab


class HookEvents:
    """Each event is a name for the header and a payload."""

    def __init__(self, forge):
        self._forge = forge
        self._event = self._gitlab if isinstance(forge, FakeGitLab) else self._github
        self._known = self._state()

    def _state(self):
        forge = self._forge
        state = {("comment", each.id): each.body for each in forge.comments}
        state |= {("line comment", each.id): each.body for each, _ in forge.thread_comments()}
        return state | {("description", 0): forge.description, ("push", 0): forge.head}

    def new(self):
        """Those since the last call."""
        before, self._known = self._known, self._state()
        changed = [(key, now) for key, now in self._known.items() if before.get(key) != now]
        return [self._event(key[0], before.get(key), now) for key, now in changed]

    def _gitlab(self, what, was, now):
        change = {"iid": 1, "state": "opened"}
        event = {"project": {"path_with_namespace": self._forge.project}}
        if what.endswith("comment"):
            note = {"note": now, "noteable_type": "MergeRequest", "action": "create" if was is None else "update"}
            return "Note Hook", event | {"object_kind": "note", "object_attributes": note, "merge_request": change}
        change |= {"action": "update"} | ({"oldrev": was} if what == "push" else {})
        changes = {} if what == "push" else {"description": {"previous": was, "current": now}}
        return "Merge Request Hook", event | {
            "object_kind": "merge_request",
            "object_attributes": change,
            "changes": changes,
        }

    def _github(self, what, was, now):
        pull = {"number": 1, "state": "open"}
        event = {"repository": {"full_name": self._forge.project}}
        event |= {"action": "created"} if was is None else {"action": "edited", "changes": {"body": {"from": was}}}
        if what == "comment":
            issue = pull | {"pull_request": {"url": self._forge.web_url}}
            return "issue_comment", event | {"issue": issue, "comment": {"body": now}}
        if what == "line comment":
            return "pull_request_review_comment", event | {"pull_request": pull, "comment": {"body": now}}
        push = {"action": "synchronize", "changes": None} if what == "push" else {}
        return "pull_request", event | {"pull_request": pull} | push

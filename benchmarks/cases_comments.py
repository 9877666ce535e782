"""What follows a review on GitLab: replies, `ci stats`, `ci learn`, and a webhook that asks for it again."""

import re
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.cases_review import SIZES, build_change, scripted
from benchmarks.measure import REACH, measure
from tests.fakes import gitlab_shapes
from tests.fakes.forge import route
from tests.fakes.gitlab import PROJECT, FakeGitLab
from tests.fakes.model import FakeModel, prompt_of
from tests.server.support import Running
from tests.server.test_webhooks import SECRET, SECRET_VARIABLE, gitlab_event, signed
from tests.support import Folder, made_up


class BusyGitLab(FakeGitLab):
    """Its one merge request goes by many numbers."""

    numbers = range(1, 2)

    def answer_api(self, request):
        return super().answer_api(replace(request, target=re.sub(r"(?<=/merge_requests/)\d+", "1", request.target)))

    @route("GET", PROJECT + "/merge_requests", public=True)
    def list_merge_requests(self, call):
        return self.paginate(call.request, self.numbers, lambda n: gitlab_shapes.merge_request(self) | {"iid": n})


def _reviewer(body):
    return {"reply": "It still fails."} if '"withdraw": false' in prompt_of(body) else scripted(body)


def _reply(forge, count):
    """Earlier ones are dropped, since a thread gets only so many answers."""
    for number, thread in enumerate(forge.threads):
        thread.replies.clear()
        if number < count:
            forge.reply_as("alice", thread, "False positive: the caller checks it.")


def _by_webhook(forge, env, home):
    """From the call to the end of the review that it queues."""
    forge.comments.clear()
    forge.threads.clear()
    folder = Folder(Path(home, "work"), Path(home, "home"))
    folder.env |= env | {SECRET_VARIABLE: SECRET, "GITLAB_URL": forge.server_url, "GITLAB_TOKEN": forge.token}
    headers = {"Authorization": None} | signed("gitlab", "", b"")
    with Running(folder, token=made_up(32)) as server:
        started = time.perf_counter()
        task = server.post("/hooks/gitlab", gitlab_event(forge.project)[1], headers=headers).json()["task_id"]
        for _ in server.events(task):
            pass
        seconds = time.perf_counter() - started
        if (result := server.ended(task)["result"])["status"] != "ok":
            raise SystemExit(f"The webhook's review failed: {result['errors']}")
    return seconds


def cases(folder):
    for (size, files), replies, requests in zip(SIZES.items(), (1, 10), (10, 200), strict=True):
        _, origin = build_change(folder, files)
        with FakeModel() as model, BusyGitLab(origin) as forge, tempfile.TemporaryDirectory() as scratch:
            model.will(_reviewer)
            checkout = forge.checkout(Path(scratch, "checkout"), forge.kinds[0], depth=20)
            env = model.env() | forge.ci_env(checkout, Path(scratch, "runner"), forge.kinds[0])
            env["GITLAB_TOKEN"] = forge.token
            in_ci, review = partial(Case, folder=checkout, env=env), ("ci", "review", "--fail-on=never")
            measure([REACH, *review], checkout, Folder(checkout, Path(scratch, "home")).env | env)
            yield in_ci(f"ci review with nothing new, {size}", arguments=review)
            name = f"ci review with {replies} to answer, {size}"
            yield in_ci(name, arguments=review, before=partial(_reply, forge, replies))
            forge.numbers = range(1, requests + 1)
            for thread in forge.threads[::2]:
                forge.resolve_as("bob", thread)
            for command in ("stats", "learn"):
                name = f"ci {command}, {requests} merge requests of {len(forge.threads)} threads"
                yield in_ci(name, arguments=("ci", command, f"--limit={requests}"))
            yield Case(f"A review by webhook, {size}", folder, over_http=partial(_by_webhook, forge, model.env()))

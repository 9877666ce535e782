"""The jobs of a pipeline on a fake forge, and the separate host that stores their logs."""

from dataclasses import dataclass

from .forge_records import random_token
from .server import Response, Server

PIPELINE_ID = 700
OWN_JOB_ID = 800


@dataclass
class Job:
    """`state` is failed, passed, running or cancelled. A job that `starts` a pipeline is one of GitLab's triggers."""

    id: int
    name: str
    log: bytes | None
    state: str = "failed"
    step: str = ""
    may_fail: bool = False
    reason: str = "script_failure"
    pipeline: int = PIPELINE_ID
    starts: int | None = None
    is_retried: bool = False


class LogStore(Server):
    """An address works once. Like real storage, it refuses a request that also brings credentials."""

    def __init__(self):
        super().__init__()
        self.cut_short = 0
        self._logs = {}

    def redirect_to(self, log):
        signature = random_token("", 20)
        self._logs[signature] = log
        return Response(status=302, headers={"Location": f"{self.url}/log.txt?sig={signature}"})

    def handle(self, request):
        if any(name in request.headers for name in ("Authorization", "PRIVATE-TOKEN")):
            return Response(b"<Error>InvalidAuthenticationInfo</Error>", 400)
        if (log := self._logs.pop(request.query.get("sig"), None)) is None:
            return Response(b"<Error>AuthenticationFailed</Error>", 403)
        if self.cut_short:
            self.cut_short -= 1
            return Response(headers={"Content-Length": len(log)}, stream=[log[: len(log) // 2]])
        return Response(log, headers={"Content-Type": "text/plain"})

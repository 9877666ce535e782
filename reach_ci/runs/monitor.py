"""Tell a healthchecks.io-style monitor that a run started, and how it ended."""

import os
import uuid
from urllib.parse import urlsplit

from reach_ci.config.environment import Environment
from reach_ci.config.project import Project
from reach_ci.core import http
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError, UsageError
from reach_ci.core.events import Say
from reach_ci.core.retry import retry
from reach_ci.delivery.target import Target, is_web_address
from reach_ci.forges.locate import from_pipeline
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.request import RunRequest
from reach_ci.runs.trusted_settings import folder_of

_SECONDS = 10


def monitor_url(request: RunRequest) -> str:
    """Looked up as a destination's is, but before the recipe is loaded: the monitor must hear if that fails."""
    if "${" not in request.ping:
        return request.ping
    project, beside = Project.at(), folder_of(request.recipe)
    environment = Environment.of(project.pinned(None) if from_pipeline(os.environ) else project, beside=beside)
    return environment.expand_argument(request.ping, "--ping")


class Monitor:
    """A monitor that cannot be reached fails no run: its own alarm covers that."""

    def __init__(self, url: str, redactor: Redactor, say: Say, run_id: str = "") -> None:
        self._url = url.strip()
        self._say = say
        self._redactor = redactor
        # Whoever ends a killed run can then pair its failure with its start.
        self._pairing = uuid.uuid5(uuid.NAMESPACE_OID, run_id) if run_id else uuid.uuid4()
        Target(label="", kind="webhook", url=self._url).hide_from(redactor)
        if not is_web_address(self._url):
            raise UsageError("--ping needs a URL that starts with https://")

    def ping(self, suffix: str, text: str = "") -> None:
        parts = urlsplit(self._url)
        query = "&".join(filter(None, (parts.query, f"rid={self._pairing}")))
        url = parts._replace(path=parts.path.rstrip("/") + suffix, query=query).geturl()
        deadline = Deadline(_SECONDS)  # Not the run's: a run that was stopped must still say so.

        def attempt() -> None:
            answer = http.send("POST", url, deadline, headers={}, data=text.encode(errors="replace")[:10_000])
            if answer.status >= 300 or "not found" in answer.text:  # The hosted service can say that in a 200.
                words = self._redactor.text(answer.text)[:100].strip()
                said = f"{http.host_of(url)} answered {answer.status} ({words})"
                raise ToolError(f"{said}; check the URL", retryable=http.is_temporary(answer.status))

        try:
            retry(attempt, deadline, retries=0 if suffix == "/start" else 2)
        except ToolError as error:
            self._say("WARNING" if suffix == "/start" else "ERROR", f"The monitor was not told: {error}")

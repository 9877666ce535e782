"""What reading CI jobs and their logs involves on any forge. No SDK is used: they hold a whole log in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import IO, Any, ClassVar
from urllib.parse import urljoin

from reach_ci.core import http
from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Say
from reach_ci.core.retry import retry
from reach_ci.forges.pipeline import CiJob, Pipeline
from reach_ci.forges.protocol import AccessRefused, ForgeError
from reach_ci.forges.rest_api import Api
from reach_ci.forges.table import TOKEN_VARIABLES

_LARGEST_LOG = 2 * 1024**3
_REDIRECTS = 5
_RETRIES_FOR_A_MISSING_LOG = 2


class CiJobApi(Api, ABC):
    forge_name: ClassVar[str]
    cure: ClassVar[str]

    def __init__(self, pipeline: Pipeline, token: str, deadline: Deadline, say: Say) -> None:
        super().__init__(self.forge_name, self.cure, self._get_whole, pipeline.server, deadline, say)
        self.pipeline = pipeline
        self._token = token
        self._root = pipeline.server.api_url.rstrip("/")

    @abstractmethod
    def ci_jobs(self) -> list[CiJob]:
        """The latest attempt of each job, without this one unless it has failed."""

    @abstractmethod
    def credentials(self, token: str) -> dict[str, str]: ...

    def refusal(self, what: str) -> AccessRefused:
        what = what if self._token else f"{TOKEN_VARIABLES[self.pipeline.server.forge]} is not set"
        return AccessRefused(f"cannot read the jobs and logs of this pipeline: {what}. {self.cure}")

    def none_ran(self) -> ForgeError:
        return ForgeError(f"no pipeline has run for the head of {self.pipeline.server.label}; name a log with --log")

    def download_log(self, ci_job: CiJob, file: IO[bytes]) -> None:
        """Leaves `file` at its start."""

        def attempt() -> None:
            try:
                self.retried(lambda: self.judged(lambda: self._download(ci_job.log_path, file)))
            except ForgeError as error:
                if error.status not in (404, 410):
                    error.retryable = False  # It has had its retries.
                    raise
                if ci_job.is_running:
                    cure = "diagnose from a later job, or keep the output in a file and pass --log"
                    raise ForgeError(f"{ci_job.name} is still running, so it has no log yet; {cure}") from None
                # The log of a job that has just ended takes a moment to appear.
                why = "it has expired, or the token cannot see it"
                gone = f"{self.name} has no log of {ci_job.name} ({error.status}): {why}"
                raise ForgeError(f"{gone}. {self.cure}", retryable=error.status == 404) from None

        retry(attempt, self.deadline, retries=_RETRIES_FOR_A_MISSING_LOG)
        file.seek(0)

    def _get(
        self, url: str, query: dict[str, int], *, with_token: bool, sink: Callable[[bytes], None] | None = None
    ) -> http.HttpAnswer:
        headers = self.credentials(self._token) if with_token and self._token else {}
        return self.plainly("GET", url, headers, sink=sink, params=query)

    def _get_whole(self, method: str, path: str, query: dict[str, int], body: Any) -> http.HttpAnswer:
        return self._get(self._root + path, query, with_token=True)

    def _download(self, path: str, file: IO[bytes]) -> http.HttpAnswer:
        def save(block: bytes) -> None:
            file.write(block)
            if file.tell() > _LARGEST_LOG:
                raise ForgeError(f"a log is larger than the limit of {_LARGEST_LOG // 1024**3} GiB; pass it with --log")

        file.seek(0)
        file.truncate()
        url = self._root + path
        for hop in range(_REDIRECTS):
            # A redirect leads to storage, by an address that is itself the permission.
            answer = self._get(url, {}, with_token=not hop, sink=save)
            if 300 <= answer.status < 400 and "Location" in answer.headers:
                url = urljoin(url, answer.headers["Location"])
            elif hop and answer.status not in (200, 404):
                said = f"{http.host_of(url)}, where {self.name} keeps the log, answered {answer.status}"
                raise ForgeError(f"{said}; run the job again later", retryable=http.is_temporary(answer.status))
            else:
                return answer
        raise ForgeError(f"{self.name} redirects the request for a log in a loop; run the job again later")

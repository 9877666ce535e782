"""What reading jobs and their logs involves on either forge.

The requests are our own, since a log must be streamed and the client libraries hold an answer in memory.
"""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import IO, Any, ClassVar
from urllib.parse import urljoin

import requests

from reach_ci.core import http
from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Say
from reach_ci.core.retry import retry
from reach_ci.forges.pipeline import CiJob, Pipeline
from reach_ci.forges.protocol import AccessRefused, ForgeError
from reach_ci.forges.rest_api import REQUEST_SECONDS, Api
from reach_ci.forges.table import TOKEN_VARIABLES

_CHUNK = 256 * 1024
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
    def jobs(self) -> list[CiJob]:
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

    def _get(self, url: str, query: dict[str, int], *, with_token: bool) -> requests.Response:
        headers = {"User-Agent": http.USER_AGENT} | (
            self.credentials(self._token) if with_token and self._token else {}
        )
        return requests.get(
            url,
            params=query,
            headers=headers,
            auth=lambda request: request,  # Otherwise ~/.netrc adds its own.
            allow_redirects=False,
            stream=True,
            timeout=REQUEST_SECONDS,
            verify=self.ca_bundle,
        )

    def _get_whole(self, method: str, path: str, query: dict[str, int], body: Any) -> http.HttpAnswer:
        with self._get(self._root + path, query, with_token=True) as response:
            return http.HttpAnswer(response.status_code, response.headers, response.content)

    def _download(self, path: str, file: IO[bytes]) -> http.HttpAnswer:
        url = self._root + path
        for hop in range(_REDIRECTS):
            try:
                # A redirect leads to storage, by an address that is itself the permission.
                with self._get(url, {}, with_token=not hop) as response:
                    status = response.status_code
                    if response.is_redirect:
                        url = urljoin(url, response.headers["Location"])
                    elif status == 200:
                        self._save(response, file)
                        return http.HttpAnswer(status, response.headers, b"")
                    elif hop and status != 404:
                        said = f"{http.host_of(url)}, where {self.name} keeps the log, answered {status}"
                        raise ForgeError(f"{said}; run the job again later", retryable=http.is_temporary(status))
                    else:
                        return http.HttpAnswer(status, response.headers, response.content)
            except requests.RequestException as error:
                failure = http.connection_failure(error, url)
                raise ForgeError(str(failure), retryable=failure.retryable) from None
        raise ForgeError(f"{self.name} redirects the request for a log in a loop; run the job again later")

    def _save(self, response: requests.Response, file: IO[bytes]) -> None:
        file.seek(0)
        file.truncate()
        for chunk in response.iter_content(_CHUNK):
            self.deadline.check()
            file.write(chunk)
            if file.tell() > _LARGEST_LOG:
                raise ForgeError(f"a log is larger than the limit of {_LARGEST_LOG // 1024**3} GiB; pass it with --log")


JOB_APIS = {"gitlab": "reach_ci.forges.gitlab.ci_jobs", "github": "reach_ci.forges.github.ci_jobs"}


def connect_to_jobs(pipeline: Pipeline, token: str, deadline: Deadline, say: Say) -> "CiJobApi":
    api: CiJobApi = import_module(JOB_APIS[pipeline.server.forge]).CiJobs(pipeline, token, deadline, say)
    return api

"""HTTP requests with a wall-clock deadline and a size limit."""

import math
import os
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from email.message import Message
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
import urllib3

from reach_ci import __version__
from reach_ci.core.deadline import Deadline
from reach_ci.core.decoding import decode, find_encoding
from reach_ci.core.errors import ToolError
from reach_ci.core.process import MIB, OUTPUT_LIMIT

USER_AGENT = f"reach-ci/{__version__}"
_CONNECT_SECONDS = 10.0
_HARMLESS_HEADERS = frozenset({"accept", "accept-encoding", "content-length", "content-type", "user-agent"})


class HttpAnswer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def text(self) -> str:
        header = Message()
        header["Content-Type"] = self.headers.get("Content-Type", "")
        label = header.get_content_charset("")
        if not label and header.get_content_subtype().endswith(("html", "xml")):
            from w3lib.encoding import html_body_declared_encoding

            label = html_body_declared_encoding(self.body) or ""
        if not (encoding := find_encoding(label)):
            raise ToolError(f"the answer names an unknown encoding: {label}")
        return decode(self.body, encoding)


def is_temporary(status: int) -> bool:
    return status in (408, 425, 429) or (status >= 500 and status != 501)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The pause that a `Retry-After` header asks for, given in seconds or as a date."""
    value = headers.get("Retry-After", "")
    try:
        return max(0.0, float(value))
    except ValueError:
        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - time.time()) if date else None


def host_of(url: str) -> str:
    """The part of a URL that is safe to show: its path, query or user may be a secret."""
    return urlsplit(url).netloc.rpartition("@")[2]


def connection_failure(error: BaseException, url: str) -> ToolError:
    """Word a failure of `requests` without the URL, which its own messages repeat."""
    cause = error
    while inner := cause.__cause__ or cause.__context__:
        cause = inner
    if isinstance(error, requests.exceptions.SSLError):
        is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(cause)
        cure = "For a private CA, set REQUESTS_CA_BUNDLE" if is_untrusted else "Check that this port speaks https"
        return ToolError(f"TLS to {host_of(url)} failed: {cause}. {cure}")
    return ToolError(f"no answer from {host_of(url)}: {cause}. Check the address and the network", retryable=True)


def trusted_roots() -> str:
    """The system's certificates, where a company's own CA is installed; `requests` knows only its bundled ones."""
    named = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    return named or ssl.get_default_verify_paths().cafile or requests.utils.DEFAULT_CA_BUNDLE_PATH


@cache
def tls_context(roots: str) -> ssl.SSLContext:
    return ssl.create_default_context(**{"capath" if os.path.isdir(roots) else "cafile": roots})  # type: ignore[arg-type]


class _Adapter(requests.adapters.HTTPAdapter):
    """Shares one TLS context. By itself, `requests` parses every root certificate again for each connection."""

    _loading = threading.Lock()

    def __init__(self, roots: str) -> None:
        super().__init__()
        self._roots = roots

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, _ = super().build_connection_pool_key_attributes(request, True, cert)
        with self._loading:
            return host, {"ssl_context": tls_context(self._roots or trusted_roots()), "cert_reqs": "CERT_REQUIRED"}

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        pass


class _Session(requests.Session):
    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        # requests withholds only Authorization from another host, yet any header may carry a key.
        if self.should_strip_auth(str(response.request.url), str(prepared_request.url)):  # type: ignore[no-untyped-call]
            for name in [name for name in prepared_request.headers if name.lower() not in _HARMLESS_HEADERS]:
                del prepared_request.headers[name]


def send(
    method: str,
    url: str,
    deadline: Deadline,
    *,
    headers: Mapping[str, str],
    on_block: Callable[[bytes], None] | None = None,
    sink: Callable[[bytes], None] | None = None,
    roots: str = "",
    silence: float = math.inf,
    **options: Any,
) -> HttpAnswer:
    """Make one request. `options` go to `requests`. Any status is an answer; the caller judges it.

    `on_block` gets each piece of the body as it arrives. `sink` takes the body of a 200 instead of the answer,
    so it may be of any size. `roots` replaces the trusted certificates. A server may be quiet for `silence` seconds.
    """
    if any(name.lower() == "authorization" for name in headers):
        options["auth"] = lambda request: request  # Otherwise ~/.netrc replaces the header.

    def exchange() -> HttpAnswer:
        with _Session() as session:
            session.headers["User-Agent"] = USER_AGENT
            session.mount("https://", _Adapter(roots))
            timeout = (_CONNECT_SECONDS, min(deadline.remaining + 1, silence, 86400))
            with session.request(method, url, headers=headers, stream=True, timeout=timeout, **options) as response:
                if sink and response.status_code == 200:
                    for block in _blocks(response, deadline):
                        sink(block)
                    return HttpAnswer(response.status_code, response.headers, b"")
                return HttpAnswer(response.status_code, response.headers, _read(response, deadline, on_block))

    try:
        # Socket timeouts restart at every byte, so they cannot bound a server that dribbles.
        return deadline.wait_for(exchange)
    except (requests.exceptions.InvalidHeader, UnicodeEncodeError):
        raise ToolError("a header holds a line break or a character that HTTP does not allow; remove it") from None
    except requests.TooManyRedirects:
        raise ToolError(f"{host_of(url)} redirects in a loop; check the address") from None
    except ValueError:
        raise ToolError("the address is not a valid http:// or https:// URL") from None
    except (OSError, urllib3.exceptions.HTTPError) as error:
        raise connection_failure(error, url) from None


def _blocks(response: requests.Response, deadline: Deadline) -> Iterator[bytes]:
    while block := response.raw.read1(64 * 1024, decode_content=True):
        deadline.check()
        yield block


def _read(response: requests.Response, deadline: Deadline, on_block: Callable[[bytes], None] | None) -> bytes:
    body = bytearray()
    for block in _blocks(response, deadline):
        body += block
        if on_block:
            on_block(block)
        if len(body) > OUTPUT_LIMIT:
            raise ToolError(f"the answer passed the limit of {OUTPUT_LIMIT // MIB} MiB; ask for less")
    return bytes(body)

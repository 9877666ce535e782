"""The certificate of an https URL does not expire soon."""

import socket
import ssl
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

from reach_ci.core import http
from reach_ci.core.deadline import Deadline
from reach_ci.core.durations import rough_duration
from reach_ci.host.checks import Observation, Watched

_DAY = 86_400
_CRITICAL_DAYS = 3


def check(watched: Watched, deadline: Deadline) -> Iterator[Observation]:
    """One that cannot be read, or has expired, fails the check of the URL itself."""
    parts, days = urlsplit(watched.subject), watched.options["days"]
    if parts.scheme != "https" or not days:
        return
    with (
        socket.create_connection((parts.hostname, parts.port or 443), deadline.remaining) as plain,
        http.tls_context(http.trusted_roots()).wrap_socket(plain, server_hostname=parts.hostname) as secure,
    ):
        certificate = secure.getpeercert() or {}
    start, end = (ssl.cert_time_to_seconds(str(certificate[name])) for name in ("notBefore", "notAfter"))
    left, whole = end - time.time(), end - start
    words = f"The certificate of {http.host_of(watched.subject)} expires in {rough_duration(left)}"
    if left > days * _DAY:
        yield Observation(words)
        return
    detail = f"It was issued for {rough_duration(whole)}, and ends on {time.strftime('%Y-%m-%d', time.localtime(end))}."
    yield Observation(words, "critical" if left < min(_CRITICAL_DAYS, days / 2) * _DAY else "major", detail)

"""A loopback HTTP server that records requests. The fakes subclass it and implement `handle`."""

import contextlib
import json
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    """`body` is sent as JSON unless it is bytes. `stream` sends its pieces as they come, then closes."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    stream: Iterable[bytes] | None = None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.fake.requests.append(request)
        response = self.server.fake.handle(request)
        with contextlib.suppress(OSError):  # A client that timed out has hung up.
            self.send(response)

    def send(self, response):
        payload, headers = response.body, dict(response.headers)
        if not isinstance(payload, bytes):
            payload = json.dumps(payload).encode()
            headers.setdefault("Content-Type", "application/json")
        headers |= {"Connection": "close"} if response.stream else {"Content-Length": len(payload)}
        self.send_response(response.status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        for piece in response.stream or [payload]:
            self.wfile.write(piece)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128


class Server:
    def __init__(self, handle=None, tls=None):
        """`tls` is a server-side `ssl.SSLContext`."""
        if handle:
            self.handle = handle
        self.requests = []
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.fake = self
        if tls:
            self._listener.socket = tls.wrap_socket(self._listener.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._listener.server_port}"

    def __enter__(self):
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown()
        self._listener.server_close()

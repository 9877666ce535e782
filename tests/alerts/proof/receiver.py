"""A destination on loopback that can fail in each way that a real one does."""

import json
import re
import socket
import threading
from contextlib import suppress

WORKS, NO_ANSWER, CLOSED = "works", "no answer", "connection refused"
_TAKEN = (200, b'{"code": 0}')
_ANSWERS = {
    "403": (403, b"forbidden"),
    "503": (503, b"down"),
    "200 that refuses": (200, b'{"code": 19021, "msg": "sign match fail"}'),
    "200 that throttles": (200, b'{"code": 11232, "msg": "frequency limited"}'),
}


class Receiver:
    """`taken` has the path and body of what a person would get to read. Only the latest URL exists."""

    def __init__(self, name, kind):
        self.name, self.kind = name, kind
        self.troubles = [each for each in (*_ANSWERS, NO_ANSWER, CLOSED) if kind == "feishu" or "200" not in each]
        self.taken = []
        self.before_answering = None
        self._version = 0
        self._is_open = threading.Event()
        # Only a port that was asked for by its number is kept while nobody listens.
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(("127.0.0.1", 0))
            self._socket = socket.create_server(probe.getsockname())
        self.behave(WORKS)
        threading.Thread(target=self._serve, daemon=True).start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self._socket.getsockname()[1]}/hook/{self._version}"

    def move(self):
        self._version += 1

    def behave(self, how):
        if how != CLOSED:
            self._socket.listen()
            self._is_open.set()
        elif self._is_open.is_set():
            self._is_open.clear()
            self._socket.shutdown(socket.SHUT_RDWR)
        self.how = how

    def settle(self):
        """Wait until it has dealt with all that a killed run had sent."""
        if self.how != CLOSED:
            with socket.create_connection(self._socket.getsockname()) as connection:
                connection.shutdown(socket.SHUT_WR)
                connection.recv(1)

    def _serve(self):
        while self._is_open.wait():
            with suppress(OSError), self._socket.accept()[0] as connection, connection.makefile("rb") as stream:
                head = b""
                while (line := stream.readline()).strip():
                    head += line
                length = re.search(rb"Content-Length: (\d+)", head)
                if length and len(body := stream.read(int(length[1]))) == int(length[1]):
                    connection.sendall(self._answer(head.split()[1].decode(), body))

    def _answer(self, path, body):
        status, text = _ANSWERS.get(self.how, _TAKEN) if self.url.endswith(path) else (404, b"no such hook")
        if (status, text) == _TAKEN:
            self.taken.append((path, json.loads(body)))
        if self.before_answering:
            self.before_answering()
        if self.how == NO_ANSWER:
            return b""
        return b"HTTP/1.1 %d -\r\nRetry-After: 600\r\nContent-Length: %d\r\n\r\n%s" % (status, len(text), text)

"""`go test -json`, as the text that `go test` prints without it: the output of the tests that did not pass."""

from collections.abc import Iterable, Iterator

import msgspec

from reach_ci.diagnose.runner_markup import strip_markup

_MOST_HELD = 4 * 1024 * 1024
_MOST_RUNNING = 1000
_STARTS = (b'{"Time":', b'{"Action":', b'{"ImportPath":')


class _GoEvent(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""


_DECODER = msgspec.json.Decoder(_GoEvent)


class _Outputs:
    """Tests run side by side, so what each prints is held until its verdict."""

    def __init__(self) -> None:
        self._held: dict[tuple[str, str], list[str]] = {}
        self._size = 0

    def take(self, event: _GoEvent) -> bytes:
        key = (event.package, event.test)
        if event.output:
            self._held.setdefault(key, []).append(event.output)
            self._size += len(event.output)
        if event.test and event.action in ("pass", "skip"):
            self._size -= sum(map(len, self._held.pop(key, ())))
        elif event.action in ("pass", "skip", "fail", "build-fail"):
            # A test that hangs or crashes gets no verdict but its package's, whose own lines come last.
            unjudged = [] if event.test else [each for each in self._held if each[0] == event.package and each[1]]
            return self._release([*unjudged, key])
        return self.rest() if self._size > _MOST_HELD or len(self._held) > _MOST_RUNNING else b""

    def rest(self) -> bytes:
        return self._release(list(self._held))

    def _release(self, keys: list[tuple[str, str]]) -> bytes:
        texts = ["".join(self._held.pop(key)) for key in keys if key in self._held]
        self._size -= sum(map(len, texts))
        text = "".join(each.removesuffix("\n") + "\n" for each in texts)
        return b"".join(strip_markup([text.encode()])) if text else b""


def decode_go_events(blocks: Iterable[bytes]) -> Iterator[bytes]:
    outputs = _Outputs()
    for block in blocks:
        if b"{" not in block or b'"Action":"' not in block:
            yield outputs.rest() + block if block else b""
            continue
        events = ((line, _event(line)) for line in block.splitlines(keepends=True))
        yield b"".join([outputs.take(event) if event else outputs.rest() + line for line, event in events])
    yield outputs.rest()


def _event(line: bytes) -> _GoEvent | None:
    try:
        event = _DECODER.decode(line) if line.startswith(_STARTS) else None
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None
    return event if event and (event.package or event.test or event.action.startswith(("build-", "output"))) else None

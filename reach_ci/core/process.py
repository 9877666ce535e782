"""Child processes with a time limit and an output limit."""

import errno
import math
import os
import select
import subprocess
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial

from msgspec import Struct, structs

from reach_ci.core.deadline import POLL_SECONDS, Deadline
from reach_ci.core.errors import ToolError
from reach_ci.core.transcript import Copies, Transcript, WholeLines
from reach_ci.core.watchdog import watching

MIB = 1024 * 1024
OUTPUT_LIMIT = 16 * MIB
BLOCK = 64 * 1024
LINGER_SECONDS = 1.0

_LAST_LINES = 20
_FIRST_PAUSE = 0.000_05

_INHERITED = frozenset(
    {"PATH", "HOME", "LANG", "LANGUAGE", "TZ", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE"}
    | {"SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"}
)


def child_environment(extra: Mapping[str, str]) -> dict[str, str]:
    """An allow-list, because no deny-list can know every variable that holds a secret."""
    inherited = {name: os.environ[name] for name in os.environ if name.upper() in _INHERITED or name[:3] == "LC_"}
    return {**inherited, **extra}


class Finished(Struct, frozen=True):
    code: int
    output: bytes
    error_tail: bytes

    @property
    def last_words(self) -> str:
        """How the process ended, with the last lines that it wrote. Either stream may have the reason."""
        tails = [_whole_last_lines(each).decode(errors="replace").strip() for each in (self.output, self.error_tail)]
        share = _LAST_LINES // 2 if all(tails) else _LAST_LINES
        return followed_by(ending(self.code), [line for tail in tails for line in tail.splitlines()[-share:]])


def ending(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"


def followed_by(words: str, lines: Sequence[str]) -> str:
    return "\n".join([f"{words}:", *lines]) if len(lines) > 1 else ": ".join([words, *lines])


def _whole_last_lines(data: bytes) -> bytes:
    # The redactor would not recognise a secret in a line that lost its start.
    return data if len(data) < BLOCK else data[-BLOCK:].partition(b"\n")[2]


# Starts a process in a session of its own, with pipes for its output, and passes it the given descriptor.
Launch = Callable[[int], subprocess.Popen[bytes]]
# The output in pieces as it comes, and last of all how the process ended.
Stream = Generator[bytes | Finished, None, None]


def run_process(
    command: Sequence[str], deadline: Deadline, *, env: Mapping[str, str], stdin: bytes = b"", cwd: str | None = None
) -> Finished:
    """Run to the end. If anything stops us first, the process and all that it started are killed."""
    return gather(stream_process(command, deadline, env=env, stdin=stdin, cwd=cwd), OUTPUT_LIMIT)


def stream_process(
    command: Sequence[str],
    deadline: Deadline,
    *,
    env: Mapping[str, str],
    stdin: bytes = b"",
    cwd: str | None = None,
    copies: Copies | None = None,
) -> Stream:
    """For output of any size. Closing the stream early kills the process."""
    return supervise(partial(_start, command, env, bool(stdin), cwd), deadline, stdin, copies)


def gather(stream: Stream, limit: int | None = None) -> Finished:
    pieces, size = [], 0
    with closing(stream):
        while isinstance(piece := next(stream), bytes):
            pieces.append(piece)
            if limit and (size := size + len(piece)) > limit:
                raise ToolError(f"its output passed the limit of {limit // MIB} MiB; print less, or write it to a file")
    return structs.replace(piece, output=b"".join(pieces))


def gather_ends(stream: Stream, limit: int) -> Finished:
    """For output that nothing depends on. Past the limit, only its start and its end are kept."""
    pieces, ends = [], Transcript()
    with closing(stream):
        while isinstance(piece := next(stream), bytes):
            ends.add(piece)
            if ends.size <= limit:
                pieces.append(piece)
    return structs.replace(piece, output=b"".join(pieces) if ends.size <= limit else ends.kept)


def supervise(launch: Launch, deadline: Deadline, stdin: bytes, copies: Copies | None = None) -> Stream:
    """The process ends at the deadline, and with us however we end."""
    deadline.check()
    with (
        closing(WholeLines(*copies.errors if copies else ())) as errors,
        closing(WholeLines(*copies.output if copies else ())) as output,
        watched(launch, may_leave_others=True) as process,
    ):
        finished = yield from _collect(process, stdin, deadline, (output, errors) if copies else None)
    yield finished


def kept_running(
    command: Sequence[str], *, env: Mapping[str, str], cwd: str | None = None
) -> AbstractContextManager[subprocess.Popen[bytes]]:
    """For a program that is talked to through its pipes. It and all that it started end with the block, or with us."""
    return watched(partial(_start, command, env, True, cwd), may_leave_others=False)


def converse(process: subprocess.Popen[bytes], request: bytes, deadline: Deadline) -> Stream:
    """The output of a program that stays for further requests. The caller stops reading once it has its answer."""
    yield (yield from _collect(process, request, deadline, None, is_last_input=False))


@contextmanager
def watched(launch: Launch, *, may_leave_others: bool) -> Iterator[subprocess.Popen[bytes]]:
    """The process and all that it started are killed if the block raises, or if we die."""
    # Descendants inherit this pipe, which is how one that left the process tree is still found.
    badge, other_end = os.pipe()
    os.close(other_end)
    try:
        with watching(os.fstat(badge).st_ino) as watch, launch(badge) as process:
            pipes = {os.fstat(badge).st_ino, *pipes_of(process)}
            is_done = False
            try:
                watch(process.pid, pipes)
                yield process
                is_done = may_leave_others
            finally:
                if not is_done:
                    from reach_ci.core.process_tree import kill_tree

                    kill_tree({process.pid}, pipes)
    finally:
        os.close(badge)


def pipes_of(process: subprocess.Popen[bytes]) -> set[int]:
    return {os.fstat(pipe.fileno()).st_ino for pipe in (process.stdout, process.stderr) if pipe}


def _start(
    command: Sequence[str], env: Mapping[str, str], has_input: bool, cwd: str | None, badge: int
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            [word.encode(errors="surrogateescape") for word in command],  # UTF-8, whatever the locale.
            executable=_on_path(command[0], env),
            stdin=subprocess.PIPE if has_input else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            env={name.encode(): value.encode(errors="surrogateescape") for name, value in env.items()},
            cwd=cwd,
            start_new_session=True,
            pass_fds=[badge],
        )
    except (OSError, ValueError) as error:
        raise failure_to_start(error, command[0], cwd) from None


def failure_to_start(error: OSError | ValueError, program: str, cwd: str | None) -> ToolError:
    if isinstance(error, FileNotFoundError):
        if cwd and error.filename == cwd:
            return ToolError(f'"{cwd}" was not found; create that folder')
        return ToolError(f'"{program}" was not found; {_cure_for_missing(program, cwd)}')
    cures = {errno.EACCES: "; if it is a script, chmod +x it", errno.ENOEXEC: "; start a script with #!/bin/sh"}
    why = f"{error.strerror}{cures.get(error.errno or 0, '')}" if isinstance(error, OSError) else error
    return ToolError(f'cannot start "{program}": {why}')


def _cure_for_missing(program: str, cwd: str | None) -> str:
    if not os.path.isfile(os.path.join(cwd or ".", program)):
        return "give each word as an item of its own" if " " in program else "install it, or give its full path"
    if "/" not in program:
        return f"write ./{program} for the one in this folder"
    return "it exists, so check the program on its #! line, and that its lines do not end in CRLF"


def _on_path(program: str, env: Mapping[str, str]) -> str | None:
    """Left to `Popen`, the search tries to start the program in each folder, which is a tenth of a short step."""
    for folder in env.get("PATH", "").split(":") if program.isascii() and "/" not in program else ():
        if not folder.startswith("/"):
            break
        if os.access(path := f"{folder}/{program}", os.X_OK) and os.path.isfile(path):
            return path
    return None


def _collect(
    process: subprocess.Popen[bytes],
    stdin: bytes,
    deadline: Deadline,
    copies: tuple[WholeLines, WholeLines] | None,
    *,
    is_last_input: bool = True,
) -> Generator[bytes, None, Finished]:
    assert process.stdout and process.stderr
    error_tail = b""
    unsent = memoryview(stdin)
    output_fd, input_fd = process.stdout.fileno(), process.stdin.fileno() if process.stdin else -1
    waiting = {output_fd: select.POLLIN, process.stderr.fileno(): select.POLLIN}
    if process.stdin:
        os.set_blocking(input_fd, False)
        waiting[input_fd] = select.POLLOUT
    poller = select.poll()
    for fd, event in waiting.items():
        poller.register(fd, event)
    give_up_at = math.inf
    while waiting and time.monotonic() < give_up_at:
        deadline.check()
        for fd, _ in poller.poll(POLL_SECONDS * 1000):
            if fd == input_fd:
                is_open = bool(unsent := _feed(fd, unsent))
            elif is_open := bool(block := os.read(fd, BLOCK)):
                if copies:
                    copies[fd != output_fd].write(block)
                if fd == output_fd:
                    handed_over = time.monotonic()
                    yield block
                    give_up_at += time.monotonic() - handed_over  # A slow reader loses nothing.
                else:
                    error_tail = error_tail[-BLOCK:] + block
            if not is_open:
                poller.unregister(fd)
                del waiting[fd]
                if process.stdin and fd == input_fd and is_last_input:
                    process.stdin.close()
        # A server that the command left running keeps the pipes open for ever.
        if process.poll() is not None:
            give_up_at = min(give_up_at, time.monotonic() + LINGER_SECONDS)
    return Finished(_wait(process, deadline), b"", error_tail)


def _wait(process: subprocess.Popen[bytes], deadline: Deadline) -> int:
    """A process closes its pipes an instant before it ends. `Popen.wait` would sleep for many times that."""
    pause = _FIRST_PAUSE
    while (code := process.poll()) is None:
        deadline.check()
        time.sleep(pause)
        pause = min(2 * pause, POLL_SECONDS)
    return code


def _feed(fd: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(fd, unsent[:BLOCK]) :]
    except BrokenPipeError:
        return unsent[:0]

"""Find and kill everything that one child process started. The watchdog runs this file as a program."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil


def kill_tree(leaders: set[int], pipes: set[int]) -> None:
    """Kill the sessions of the `leaders`, their descendants, and orphans that hold one of the `pipes` (inodes)."""
    frozen: set[psutil.Process] = set()
    # Frozen processes can neither fork nor orphan their children, so the search ends.
    while newcomers := _members(leaders, pipes) - frozen:
        for process in newcomers:
            with suppress(psutil.Error):
                process.suspend()
        frozen |= newcomers
    for process in frozen:
        with suppress(psutil.Error):
            process.kill()
    for leader in leaders:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def ask_to_end(leaders: set[int], pipes: set[int]) -> None:
    # Oldest first: a shell that sees its child end may exit before its own trap is called.
    for process in sorted(_members(leaders, pipes), key=lambda each: each.pid):
        with suppress(psutil.Error):
            process.terminate()


def _members(leaders: set[int], pipes: set[int]) -> set[psutil.Process]:
    us = psutil.Process()
    links = {f"pipe:[{inode}]" for inode in pipes}
    members: set[psutil.Process] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process in members or process == us or process.create_time() < us.create_time():
                continue
            # Another step's child holds all our pipes for an instant, between its fork and its exec.
            is_led = not leaders.isdisjoint((process.pid, os.getsid(process.pid)))
            if is_led or (process.ppid() != us.pid and _holds(process.pid, links)):
                members |= {process, *process.children(recursive=True)}
    return members


def _holds(pid: int, links: set[str]) -> bool:
    return any(os.readlink(fd) in links for fd in Path(f"/proc/{pid}/fd").iterdir())


if __name__ == "__main__":
    # The argument is an open file. Each word in it is LEADER,PIPE,..., with 0 for a leader that is not known yet.
    with open(int(sys.argv[1])) as _file:
        _marks = [[int(number) for number in word.split(",")] for word in _file.read().replace("\0", " ").split()]
    kill_tree({mark[0] for mark in _marks} - {0}, {pipe for mark in _marks for pipe in mark[1:]})

"""Find and kill everything that one child process started."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import psutil


def kill_tree(leader: int, pipes: set[int]) -> None:
    """Kill the session `leader`, its descendants, and orphans that still hold one of the `pipes` (inodes)."""
    frozen: set[psutil.Process] = set()
    # Frozen processes can neither fork nor orphan their children, so the search ends.
    while newcomers := _members(leader, pipes) - frozen:
        for process in newcomers:
            with suppress(psutil.Error):
                process.suspend()
        frozen |= newcomers
    for process in frozen:
        with suppress(psutil.Error):
            process.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _members(leader: int, pipes: set[int]) -> set[psutil.Process]:
    us = psutil.Process()
    links = {f"pipe:[{inode}]" for inode in pipes}
    members: set[psutil.Process] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process in members or process == us or process.create_time() < us.create_time():
                continue
            # Another step's child holds all our pipes for an instant, between its fork and its exec.
            if os.getsid(process.pid) == leader or (process.ppid() != us.pid and _holds(process.pid, links)):
                members |= {process, *process.children(recursive=True)}
    return members


def _holds(pid: int, links: set[str]) -> bool:
    return any(os.readlink(fd) in links for fd in Path(f"/proc/{pid}/fd").iterdir())

"""Start git through GitPython, with only the environment that it needs."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reach_ci.core.errors import ToolError, UsageError
from reach_ci.core.process import child_environment

if TYPE_CHECKING:
    from git import Git

# Any command may go to the network, as in a partial clone, so all get what ssh and credential helpers need.
_NEEDED = frozenset(
    {"USER", "LOGNAME", "SUDO_UID", "TMPDIR", "SHELL", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "NETRC"}
    | {"DBUS_SESSION_BUS_ADDRESS", "GNUPGHOME", "GPG_TTY", "PASSWORD_STORE_DIR", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR"}
    | {"KRB5CCNAME", "KRB5_CONFIG", "OPENSSL_CONF", "LD_LIBRARY_PATH", "DEVELOPER_DIR", "WSL_INTEROP", "WSLENV"}
    | {"SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "SSH_ASKPASS_REQUIRE", "SSH_SK_PROVIDER"}
)
_NEEDED_FAMILIES = ("GIT_", "XDG_", "GCM_", "VSCODE_GIT_")
_NO_GIT_AT_IMPORT = {"GIT_PYTHON_GIT_EXECUTABLE": os.devnull, "GIT_PYTHON_REFRESH": "quiet"}
_importing = threading.Lock()


@cache
def _git_class() -> "type[Git]":
    """On import GitPython runs `git version` with all our variables and no time limit, unless it finds no git."""
    with _importing:
        is_first = "git" not in sys.modules
        before = {name: os.environ[name] for name in _NO_GIT_AT_IMPORT if name in os.environ}
        os.environ.update(_NO_GIT_AT_IMPORT)
        try:
            from git import Git
        finally:
            for name in _NO_GIT_AT_IMPORT:
                del os.environ[name]
            os.environ.update(before)
        if is_first:  # The program that calls us may use GitPython too.
            Git.GIT_PYTHON_GIT_EXECUTABLE = before.get("GIT_PYTHON_GIT_EXECUTABLE", "git")
    return Git


def launch_git(
    folder: Path, arguments: Sequence[str], env: Mapping[str, str], has_input: bool, badge: int
) -> subprocess.Popen[bytes]:
    if not shutil.which("git"):
        raise UsageError("git was not found on PATH; install git")
    git: Any = _git_class()(folder)
    kept = {*_NEEDED, *child_environment(env)}
    withheld = [name for name in os.environ if name and name not in kept and not name.startswith(_NEEDED_FAMILIES)]
    # GitPython can only add to our environment. `env -u` takes away, and puts no value on a command line.
    command = ["/usr/bin/env", *(word for name in withheld for word in ("-u", name)), "git", *arguments]
    try:
        started = git.execute(
            command,
            as_process=True,
            istream=subprocess.PIPE if has_input else None,
            env=env,
            start_new_session=True,
            pass_fds=[badge],
        )
    except OSError as error:
        raise ToolError(f"cannot start git: {error.strerror}") from None
    process: subprocess.Popen[bytes] = started.proc
    started.proc = None  # Or the wrapper would end it on being collected.
    return process

"""The programs that run a script, and how each is given one."""

import re
from typing import Literal

from msgspec import Struct


class Interpreter(Struct, frozen=True):
    """Options are separated by spaces.

    `script` options take the script as their value, and with one of the `switches` the first operand is the script.
    `file` options name a file that has it. `valued` ones take some other value, and `attached` ones the rest of their
    word. `operands` says what the first operand is when no option gave the script; the `words`, and those after a
    `host`, are joined into one.

    `reads` is how a script reads the variable
    `%s`; a POSIX shell has none. With `is_remote`, neither variables nor further arguments reach the script.
    """

    script: str = ""
    switches: str = ""
    file: str = ""
    valued: str = ""
    attached: str = ""
    operands: Literal["file", "script", "user", "lock", "words", "host"] = "file"
    reads: str = ""
    is_remote: bool = False


SHELL = Interpreter(switches="-c +c", valued="-o +o -O +O --rcfile --init-file")

_INTERPRETERS = {
    r"(?:r?ba|da|z|[mo]?k|pdk|y?a|po)?sh": SHELL,
    "su|runuser": Interpreter(
        script="-c --command --session-command",
        valued="-s --shell -g --group -G --supp-group -w --whitelist-environment",
        file="-u --user",
        operands="user",
        is_remote=True,
    ),
    "flock|script|sg": Interpreter(script="-c --command", valued="-w --timeout -E", operands="lock", is_remote=True),
    "ssh|autossh": Interpreter(
        valued="-B -b -c -D -E -e -F -I -i -J -L -l -M -m -O -o -P -p -Q -R -S -W -w", operands="host", is_remote=True
    ),
    "watch": Interpreter(file="-x --exec", valued="-n --interval -q --equexit", operands="words", is_remote=True),
    "parallel": Interpreter(valued="-j --jobs -P -n -N -a -S -I", operands="words", is_remote=True),
    "at|batch": Interpreter(file="-f", valued="-q -t", operands="user", is_remote=True),
    "fish|t?csh": Interpreter(script="-c --command", reads='"$%s"'),
    "pwsh|powershell": Interpreter(switches="-c -Command -command", file="-File -f", reads="$env:%s"),
    "python|pypy": Interpreter(script="-c", file="-m", valued="-W -X", reads='os.environ["%s"]'),
    "node|nodejs|bun|tsx|ts-node": Interpreter(
        switches="-e --eval -p --print",
        valued="-r --require --import --loader --input-type -C --conditions --env-file",
        reads="process.env.%s",
    ),
    "deno": Interpreter(switches="eval", reads='Deno.env.get("%s")'),
    "perl": Interpreter(script="-e -E -M -m", valued="-I", attached="-i -F -x -C -D", reads="$ENV{%s}"),
    "j?ruby": Interpreter(script="-e", valued="-I -r -C -E", attached="-i -F -x -W -K", reads='ENV["%s"]'),
    "php": Interpreter(script="-r --run -B -R -E", file="-f --file -F", valued="-d -c -z", reads='getenv("%s")'),
    "lua|luajit": Interpreter(script="-e", valued="-l", reads='os.getenv("%s")'),
    "Rscript|R": Interpreter(script="-e", reads='Sys.getenv("%s")'),
    "osascript": Interpreter(script="-e", valued="-l -s", reads='(system attribute "%s")'),
    "[gmn]?awk": Interpreter(
        script="-e --source",
        file="-f --file -E --exec",
        valued="-v --assign -F --field-separator -i --include -l --load -W",
        operands="script",
        reads='ENVIRON["%s"]',
    ),
    "g?sed": Interpreter(
        script="-e --expression",
        file="-f --file",
        valued="-l --line-length",
        attached="-i",
        operands="script",
        reads="$ENV{%s} with perl -pe, since sed reads no variables",
    ),
}
_NAMES = rf"(?:{'|'.join(f'({names})' for names in _INTERPRETERS)})(?:-?[0-9][0-9.]*t?)?(?:\.exe)?"

CONTAINER_TOOLS = ("docker", "docker-compose", "podman", "nerdctl", "kubectl", "oc", "lxc", "incus")
# These run one of their arguments, after so many operands of their own. So may any unknown program, but there only an
# option such as -c tells of a script.
WRAPPERS = {
    **dict.fromkeys(("env", "sudo", "doas", "runuser", "nohup", "nice", "ionice", "xargs", "time", "setsid"), 0),
    **dict.fromkeys(("stdbuf", "nsenter", "unshare", "setpriv", "busybox", "sshpass", "strace", "systemd-run"), 0),
    **dict.fromkeys(("chronic", "tini", "dumb-init", "watch", "uv", "uvx", "poetry", "pipenv", "pdm", "conda"), 0),
    **dict.fromkeys(("npx", "bundle", "-exec", "-execdir"), 0),
    **dict.fromkeys(("timeout", "chrt", "taskset", "flock", "chroot", "gosu", "su-exec", *CONTAINER_TOOLS), 1),
}
SUBCOMMANDS = ("exec", "run", "debug", "compose", "container")
NEVER_WRAPPERS = frozenset({"echo", "printf", "grep", "egrep", "rg", "ls", "which", "pgrep", "test", "wc"})


def program_name(word: str) -> str:
    return word.rpartition("/")[2]


def interpreter_named(word: str) -> Interpreter | None:
    match = re.fullmatch(_NAMES, program_name(word))
    return list(_INTERPRETERS.values())[match.lastindex - 1] if match and match.lastindex else None

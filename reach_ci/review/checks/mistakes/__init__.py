"""Code that is nearly always a mistake: a kind of syntax node, and what its text starts with."""

from typing import NamedTuple

from reach_ci.core.records import Severity

JS = "javascript typescript tsx"
JVM = "java kotlin"
CODE = f"{JS} {JVM} python go csharp rust ruby php"
# Whatever a call is made on, as in `this.db.` or `$pdo->`.
ON = r"(?:[\w$]++(?:\(\))?(?:\??\.|->|::))*"
NAME = r"[A-Za-z_$@][\w.$]*+"


class Motif(NamedTuple):
    """`role` names kinds of node. With `from_request`, what follows the match must come from a web request."""

    grammars: str
    role: str
    start: str
    from_request: bool = False


class Mistake(NamedTuple):
    """No file is parsed or searched for it unless the change holds one of the `cues`, in small letters."""

    name: str
    severity: Severity
    title: str
    body: str
    cues: str
    shapes: tuple[Motif, ...]

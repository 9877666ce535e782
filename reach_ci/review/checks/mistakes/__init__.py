"""Code that is nearly always a mistake: a kind of syntax node, what its text starts with, and what is around it."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from reach_ci.core.records import Severity

if TYPE_CHECKING:
    from ast_grep_py import SgNode

JS = "javascript typescript tsx"
JVM = "java kotlin"
BRACES = f"{JS} java csharp php"
CODE = f"{JS} {JVM} python go csharp rust ruby php"
# Whatever a call is made on, as in `this.db.` or `$pdo->`.
ON = r"(?:[\w$@]++(?:\(\))?(?:\??\.|->|::))*"
NAME = r"[A-Za-z_$@][\w.$]*+"
IT = r"(?P<it>[A-Za-z_$][\w$]*+)"
PARENS = r"\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\)"
LONGEST_NODE = 1500


class Suspect:
    """A node whose text fits a motif. `new` are the file's new lines, and `memo` is kept for the whole file."""

    def __init__(
        self, node: "SgNode", found: re.Match[str], grammar: str, source: str, new: list[int], memo: dict[Any, Any]
    ) -> None:
        self.node, self.found, self.grammar, self.source, self.new, self.memo = node, found, grammar, source, new, memo


Condition = Callable[[Suspect], object]


class Motif:
    """`role` names kinds of node. In `start`, the group `at` is the place to report, and `it` is for conditions.

    A `title` replaces that of the mistake, with the group `it` in place of its `{}`.
    """

    def __init__(self, grammars: str, role: str, start: str, *conditions: Condition, title: str = "") -> None:
        self.title = title
        self.grammars, self.role, self.start, self.conditions = grammars, role, start, conditions

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Kept here, since the tables have more patterns than `re` remembers."""
        return re.compile(self.start, re.DOTALL)


class Mistake(NamedTuple):
    """No file is parsed or searched for it unless an added line holds one of the `cues`, in small letters."""

    name: str
    severity: Severity
    title: str
    body: str
    cues: str
    shapes: tuple[Motif, ...]

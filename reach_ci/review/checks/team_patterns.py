"""Patterns that do not parse. `ast-grep scan` refuses their rule, but its library takes it and matches nothing."""

from typing import Any

from ast_grep_py import SgRoot

# ast-grep puts one of these in place of `$`, whichever the language allows in a name.
_SIGILS = "$µ_"


def unparsed_pattern(rule: dict[str, Any], grammar: str) -> str | None:
    """A fragment is fine where another part of the rule says which kind of node is meant."""
    if "kind" in rule or "matches" in rule:
        return None
    verdicts = [unparsed_pattern(part, grammar) for part in rule.get("all") or () if _names_a_node(part)]
    if "any" in rule:
        verdicts.append(next(filter(None, (unparsed_pattern(part, grammar) for part in rule["any"] or ())), None))
    if (pattern := rule.get("pattern")) and not (isinstance(pattern, dict) and "selector" in pattern):
        text = str(pattern["context"] if isinstance(pattern, dict) else pattern)
        verdicts.append(text if all(_is_an_error(text.replace("$", sigil), grammar) for sigil in _SIGILS) else None)
    return verdicts[0] if verdicts and all(verdicts) else None


def _names_a_node(rule: dict[str, Any]) -> bool:
    return bool(rule.keys() & {"kind", "matches", "pattern", "all", "any"})


def _is_an_error(text: str, grammar: str) -> bool:
    node = SgRoot(text, grammar).root()
    while len(children := node.children()) == 1:
        node = children[0]
    return node.kind() == "ERROR"

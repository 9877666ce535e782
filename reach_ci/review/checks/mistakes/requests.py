"""Whether an expression holds text from a web request, directly or through the names of its function."""

import re

_REQUEST = (
    r"\breq(?:uest)?\.(?:query|body|params|headers|cookies|args|form|values|json|data|get_json|get_data|GET|POST"
    r"|getParameter|getHeader)\b|\b(?:r|req)\.(?:URL\.Query|FormValue|PostFormValue|PathValue)\b|\bc\.(?:Query|Param)\("
    r"|\$_(?:GET|POST|REQUEST|COOKIE)\b|\$request->(?:input|get|query)\(|\b(?:params|cookies)\[:"
    r"|\bRequest\.(?:Query|Form)|\blocation\.(?:hash|search)\b"
)
_BOUND_PARAMETER = r"(?:@RequestParam|@PathVariable|\[From(?:Query|Route|Form)\])(?:\([^)]*\))? +(?:[sS]tring +)?(\w+)"
_ASSIGNMENT = r"(?m)^[ \t]*+(?:\w+ +)?(\{[\w, ]+\}|\$?\w+)(?:, \w+|: \w+)? *+:?=(?!=)(.*)"
_MADE_SAFE = (
    r"(?i)escape|quote|saniti[sz]|secure|safe(?<!html_safe)|valid|specialchars|entities|base(?:name)?\(|int\)"
    r"|int(?:val)?\(|number\(|atoi"
)
_PLAIN_STRING = r"""'[^'\n{$]*'|"[^"\n{$]*\""""


def is_from_request(expression: str, earlier: str) -> bool:
    """`earlier` is the function's text up to the expression."""
    names = set(re.findall(_BOUND_PARAMETER, earlier))
    for targets, value in re.findall(_ASSIGNMENT, earlier):
        assigned = set(re.findall(r"\$?\w+", targets))
        names = names | assigned if _holds(value, names) else names - assigned
    return _holds(expression, names)


def _holds(expression: str, names: set[str]) -> bool:
    code = re.sub(_PLAIN_STRING, "", expression)
    # A request that only picks from a table supplies no text.
    code = re.sub(r"\w\[(?!:)[^\]]+\]", lambda found: found[0][0], code)
    words = {spelling for word in re.findall(r"(?<![.\w])\$?\w+", code) for spelling in (word, word.lstrip("$"))}
    return bool(re.search(_REQUEST, code) or names & words) and not re.search(_MADE_SAFE, code)

"""Whether an expression holds text from a web request, directly or through the names of its function."""

import re

from reach_ci.review.checks.mistakes import Suspect
from reach_ci.review.checks.mistakes.conditions import text_before

_REQUEST = (
    r"\breq(?:uest)?\.(?:query|body|params|headers|cookies|args|form|values|json|data|files|get_json|get_data|GET|POST"
    r"|query_params|getParameter|getHeader|getInputStream|queryParameters|param)\b"
    r"|\b(?:r|req|request)\.(?:URL\.Query|FormValue|PostFormValue|PathValue|Header\.Get)\b"
    r"|\bc(?:tx)?\.(?:Query|Param|PostForm|QueryParam|FormValue)\(|\bmux\.Vars\(|\bchi\.URLParam\("
    r"|\$_(?:GET|POST|REQUEST|COOKIE|FILES)\b|\$request->(?:input|get|query)\b|\b(?:params|cookies)\[:"
    r"|\bRequest\.(?:Query|Form|Headers|Cookies)|\bcall\.parameters\b|\blocation\.(?:hash|search|href)\b"
    r"|\bsearchParams\.get\("
)
_BOUND_PARAMETER = (
    r"(?:@Request(?:Param|Header|Body)|@PathVariable|\[From(?:Query|Route|Form|Body)\])(?:\([^)]*\))? +"
    r"(?:[sS]tring +(\w+)|(\w+): String)"
)
_ASSIGNMENT = (
    r"(?m)(?:^|(?<=\{ ))[ \t]*+(?:[\w<>\[\]]+ +){0,2}(\{[\w, ]+\}|\$?\w+)(?:, \w+|: \w+)? *+([:+.]?)=(?!=)(.*)"
)
_MADE_SAFE = (
    r"(?i)escape|quote|saniti[sz]|secure|safe(?<!html_safe)|valid|specialchars|entities|base(?:name)?\(|int\)|purify"
    r"|int(?:val)?\(|number\(|float\(|atoi|\.to_[if]\b|encode|getfilename|\.length\b|\bcount\(|\.map\(| \? "
    r"|\bawait (?!req|c\.)"
)
_STRING = r"""'[^'\n]*'|"[^"]*"|`[^`]*`"""
# A name that is looked up in a list, or matched against a pattern, has been checked.
_CHECKED = (
    r"(?im)^.*\b(?:if|unless)\b.*(?: in |includes?\b|contains|in_array|\.has\(|match|\.test\(|valid|allow|safe|prefix"
    r"|start).*"
)


def from_request(suspect: Suspect) -> bool:
    """The motif's group `value`, or else all that follows the match, comes from a request."""
    found, earlier = suspect.found, text_before(suspect)
    names = {first or second for first, second in re.findall(_BOUND_PARAMETER, earlier)}
    for targets, sign, value in re.findall(_ASSIGNMENT, earlier):
        assigned = set(re.findall(r"\$?\w+", targets))
        if _holds(value, names):
            names |= assigned
        elif sign not in ("+", "."):
            names -= assigned
    names -= set(re.findall(r"\$?\w+", " ".join(re.findall(_CHECKED, earlier))))
    return _holds(found.groupdict().get("value") or found.string[found.end() :], names)


def _holds(expression: str, names: set[str]) -> bool:
    code = re.sub(_STRING, lambda found: " ".join(re.findall(r"\{[^{}]*\}|\$\w+", found[0])), expression)
    # A request that only picks from a table supplies no text.
    code = re.sub(r"\w\[(?!:)[^\]]+\]", lambda found: found[0][0], code)
    words = {spelling for word in re.findall(r"(?<![.\w])\$?\w+", code) for spelling in (word, word.lstrip("$"))}
    return bool(re.search(_REQUEST, code) or names & words) and not re.search(_MADE_SAFE, code)

"""Names of JavaScript and PHP that a file uses just once, and that are nearly another of its names."""

import re
from collections import Counter

from reach_ci.review.checks.mistakes import Suspect

_READS = ("return_statement", "binary_expression", "member_expression", "call_expression", "template_substitution")
_READS_TOO = ("arguments", "member_access_expression", "member_call_expression", "echo_statement", "encapsed_string")
_GLOBALS = (
    "window document console process module exports require location history navigator event fetch crypto screen alert"
    " confirm prompt performance global arguments origin status parent caches describe expect $this $argv $argc"
    " parseInt parseFloat isNaN isFinite setTimeout setInterval clearTimeout clearInterval setImmediate structuredClone"
    " encodeURI decodeURI encodeURIComponent decodeURIComponent localStorage sessionStorage globalThis atob btoa"
)
_MOST_NAMES = 3000


def holds_a_typo(suspect: Suspect) -> bool:
    is_php = suspect.grammar == "php"
    if "names" not in suspect.memo:
        # Templates, and scripts that are no modules, get names from outside.
        is_closed = re.search(r"\bfunction \w" if is_php else r"(?m)^(?:import|export) |\brequire\(", suspect.source)
        is_open = is_php and re.search(r"\bextract\(|\b(?:include|require)(?:_once)?\b|\?>", suspect.source)
        suspect.memo["names"] = Counter(re.findall(r"\$?\w+", suspect.source) if is_closed and not is_open else ())
    counts = suspect.memo["names"]
    for node in suspect.node.find_all(kind="variable_name" if is_php else "identifier") if counts else ():
        name, holder = node.text(), node.parent()
        is_lone = (
            counts[name] == 1 and len(name) > 3 and name.lstrip("$")[:1].islower() and name not in _GLOBALS.split()
        )
        if is_lone and holder and holder.kind() in (*_READS, *_READS_TOO) and len(counts) < _MOST_NAMES:
            from difflib import get_close_matches

            others = [each for each in counts if each != name and each[0] == name[0] and abs(len(each) - len(name)) < 2]
            if get_close_matches(name, others, 1, 0.8):
                return True
    return False

"""The builtin `host.largest`: what fills the mounts that are in trouble."""

from collections import Counter
from typing import Any

from reach_ci.calls.context import Context
from reach_ci.core.markup import code_span
from reach_ci.core.records import Finding
from reach_ci.core.text import byte_size, count, printable_path
from reach_ci.host.mounts import mount_table
from reach_ci.host.run_probe import probe

_LISTED = 6
_DOMINANT = 0.3


def largest_directories(
    context: Context, *, mounts: list[dict[str, Any]], findings: list[Finding], seconds: float = 5
) -> str:
    """Markdown. Paths that the user named are looked into as well as their mounts."""
    rules = {mount["mount"]: {each.rule for each in findings if each.path == mount["mount"]} for mount in mounts}
    roots = {
        root: rules[mount["mount"]]
        for mount in mounts
        for root in (*mount["paths"], mount["mount"])
        if rules[mount["mount"]]
    }
    if not (roots and seconds):
        return ""
    sections = []
    for root, found in probe("weigh", list(roots), seconds, context.deadline, list(mount_table())).items():
        by_files = [False] * bool(roots[root] - {"inodes"}) + [True] * ("inodes" in roots[root])
        sections += [_section(root, found, by_files=each) for each in by_files]
    return "\n\n".join(filter(None, sections))


def _section(root: str, found: dict[str, Any], *, by_files: bool) -> str:
    own = {key: total[by_files] for key, total in found.get("totals", {}).items()}
    sizes: Counter[str] = Counter()
    for key, size in own.items():
        while key:
            sizes[key] += size
            key = key.rpartition("/")[0]
    rows = []
    for key in _worth_naming(sizes, sum(own.values())):
        name = printable_path(root.rstrip("/") + key)
        rows.append((sizes[key], code_span(name)))
    rows += [(own[""], f"directly in {code_span(root)}")] if own.get("") else []
    lines = [
        f"- {count(size, 'file') if by_files else byte_size(size)} {name}" for size, name in sorted(rows, reverse=True)
    ]
    caveat = (
        " (at least: time ran out)" if not found.get("done") else " (some could not be read)" * ("unreadable" in found)
    )
    heading = f"{'Most files' if by_files else 'Largest'} under {code_span(root)}{caveat}:"
    return "\n".join([heading, *lines[:_LISTED]]) if lines else ""


def _worth_naming(sizes: Counter[str], total: int) -> list[str]:
    """A big folder gives way to its subfolders where they explain it: /var/log/app says more than /var."""
    children: dict[str, list[str]] = {}
    for key, _ in sizes.most_common():
        children.setdefault(key.rpartition("/")[0], []).append(key)
    named, waiting = [], children.get("", [])[:_LISTED]
    while waiting:
        key = waiting.pop()
        biggest = children.get(key, [])[:3]
        if sizes[key] > total * _DOMINANT and sum(sizes[child] for child in biggest) > sizes[key] * 0.7:
            waiting += biggest
        elif sizes[key]:
            named.append(key)
    return named

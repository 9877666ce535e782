"""Join a series of patches, as from `git format-patch`, into the one change that they make together."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import structs

from reach_ci.git.diff import FileDiff, Hunk


class OutOfOrder(ValueError):
    """Its argument is the path of a file whose patch does not follow from the one before."""


def joined(patches: Sequence[FileDiff]) -> list[FileDiff]:
    """Each file once, under its last name and with its last line numbers."""
    chains: list[list[FileDiff]] = []
    by_name: dict[str, list[FileDiff]] = {}
    for patch in patches:
        name = patch.old_path if patch.status == "renamed" else patch.path
        if not (chain := by_name.pop(name, [])):
            chains.append(chain)
        chain.append(patch)
        by_name[patch.path] = chain
    passing = ("added", "deleted")
    return [_whole(chain) for chain in chains if (chain[0].status, chain[-1].status) != passing]


def _whole(chain: Sequence[FileDiff]) -> FileDiff:
    if len(chain) == 1:
        return chain[0]
    # By halves, so that a long series does not go over its first patches again for each later one.
    first, second = _whole(chain[: len(chain) // 2]), _whole(chain[len(chain) // 2 :])
    if not (first.new_id.startswith(second.old_id) or second.old_id.startswith(first.new_id)):
        raise OutOfOrder(second.path)
    is_binary = "binary" in (first.kind, second.kind)
    hunks = [] if is_binary else _hunks(first, second)
    moved = "renamed" if "renamed" in (first.status, second.status) and first.old_path != second.path else "modified"
    signs = [row[0] for hunk in hunks for row in hunk.rows]
    return structs.replace(
        second,
        old_path=first.old_path,
        old_id=first.old_id or ("" if first.status == "added" else second.old_id),
        new_id=second.new_id or ("" if second.status == "deleted" else first.new_id),
        status="deleted" if second.status == "deleted" else "added" if first.status == "added" else moved,
        kind="binary" if is_binary else second.kind,
        hunks=hunks,
        added=signs.count("+"),
        removed=signs.count("-"),
    )


def _hunks(first: FileDiff, second: FileDiff) -> list[Hunk]:
    """Both patches are laid along the lines of the version between them."""
    before: defaultdict[int, list[str]] = defaultdict(list)  # Rows that this version lacks, by the line that follows.
    shared: dict[int, str] = {}  # Its own lines as rows. One that came and went again is empty.
    for line in first.lines():
        if line.sign == "-":
            before[line.new].append("-" + line.text)
        else:
            shared[line.new] = line.sign + line.text
    for line in second.lines():
        if line.sign == "+":
            before[line.old].append("+" + line.text)
        elif (row := shared.setdefault(line.old, " " + line.text))[1:] != line.text:
            raise OutOfOrder(second.path)
        elif line.sign == "-":
            shared[line.old] = "" if row.startswith("+") else "-" + line.text
    hunks: list[Hunk] = []
    old = new = 1
    reached = 1
    for number in sorted(before.keys() | shared.keys()):
        old, new = old + number - reached, new + number - reached
        if number > reached or not hunks:
            hunks.append(Hunk(old, new, []))
        for row in filter(None, [*before[number], shared.get(number, "")]):
            hunks[-1].rows.append(row)
            old, new = old + (row[0] != "+"), new + (row[0] != "-")
        reached = number + (number in shared)
    return [hunk for hunk in hunks if any(row[0] != " " for row in hunk.rows)]

"""A key that stands twice in one mapping of YAML or JSON."""

from collections.abc import Iterator

from reach_ci.git.path_kinds import is_test
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import first_within, new_numbers, written_files
from reach_ci.review.checks.yaml_nodes import documents, line_of, mappings, text_of
from reach_ci.review.syntax import LARGEST_PARSED


def check(subject: CheckedChange) -> Iterator[Hit]:
    wanted = written_files(subject, lambda file: not is_test(file.path))
    for file, _, after in subject.versions.read(wanted):
        subject.context.deadline.check()
        new = new_numbers(file)
        for root in documents(after) if new and len(after) <= LARGEST_PARSED else ():
            for mapping in mappings(root):
                seen: dict[str, int] = {}
                for key, _ in mapping.value:
                    name, line = text_of(key), line_of(key)
                    # Merges may repeat, and so may what stands in for a comment in JSON.
                    is_repeated = name in seen and name[:1].isalnum() and "comment" not in name.lower()
                    if is_repeated and (
                        at := first_within(new, line, line) or first_within(new, seen[name], seen[name])
                    ):
                        body = f"It is on lines {seen[name]} and {line}. Readers drop one value, or refuse the file."
                        yield Hit("duplicate-key", "major", file.path, at, "Key given twice", body)
                    seen[name] = line

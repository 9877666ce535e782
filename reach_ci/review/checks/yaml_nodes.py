"""YAML as nodes that know their lines."""

from collections.abc import Iterator

import yaml

from reach_ci.core.yaml_document import Loader

# PyYAML's composer recurses without a limit.
_DEEPEST = 100


def documents(text: str) -> list[yaml.Node]:
    """None at all if it does not parse, which another check reports."""
    depth = 0
    try:
        for event in yaml.parse(text, Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST:
                return []
        return list(yaml.compose_all(text, Loader))
    except yaml.YAMLError:
        return []


def mappings(root: yaml.Node) -> Iterator[yaml.MappingNode]:
    """Each once, however many aliases name it."""
    waiting, seen = [root], set()
    while waiting:
        if (node := waiting.pop()) in seen:
            continue
        seen.add(node)
        if isinstance(node, yaml.MappingNode):
            yield node
            waiting += (value for _, value in node.value)
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value


def entries(node: yaml.Node | None) -> dict[str, yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return {key.value: value for key, value in pairs if isinstance(key, yaml.ScalarNode)}


def scalars(node: yaml.Node | None) -> list[yaml.ScalarNode]:
    """The one value, or the plain items of a list."""
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return [item for item in items if isinstance(item, yaml.ScalarNode)]


def text_of(node: yaml.Node | None) -> str:
    return node.value if isinstance(node, yaml.ScalarNode) else ""


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1

"""Reading YAML from strangers: plain data only, within limits."""

import os
from typing import Any

import yaml

from ..errors import DataError
from .text import read_text

MAX_BYTES = 2**22
MAX_DEPTH = 64
MAX_VALUES = 10**6  # counted with every alias written out


def read_yaml(
    path: str | os.PathLike[str],
    loader: type[yaml.SafeLoader] = yaml.SafeLoader,
    unique: bool = False,
) -> Any:
    """The one document in a file. With `unique`, a key that is given twice is an error."""
    return parse_yaml(read_text(path, MAX_BYTES), path, loader, unique)


def parse_yaml(
    text: str, name: object, loader: type[yaml.SafeLoader] = yaml.SafeLoader, unique: bool = False
) -> Any:
    try:
        _check_limits(loader(text))
        reader = loader(text)
        node = reader.get_single_node()
        if unique and node:
            _check_keys(node)
        return node and reader.construct_document(node)
    except (ValueError, yaml.YAMLError) as error:
        raise DataError(f"{name} cannot be read as YAML: {error}") from None


def _check_limits(parser: yaml.SafeLoader) -> None:
    """Counts the parser's events, so that nothing is built or expanded first."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    values = 0
    while event := parser.get_event():
        if isinstance(event, yaml.AliasEvent):
            values += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            sizes[event.anchor], values = MAX_VALUES, values + 1  # an alias of itself is endless
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        if len(opened) > MAX_DEPTH or values > MAX_VALUES:
            raise ValueError(f"it is past the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values")


def _check_keys(node: yaml.Node) -> None:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_keys(item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                raise ValueError(
                    f"line {key.start_mark.line + 1} gives {key.value!r} again; keep one"
                )
            seen.add(str(key.value))
            _check_keys(value)

"""Pipeline files: for each split a `pipeline`, and perhaps a `dataset` and a `loader`."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..errors import nearest
from . import registry
from .operator import Operator
from .plain import from_data, to_data
from .values import as_type

# Version 2 names a user's operator with its module, so that a bare name can always mean ours.
VERSION = 2
SECTIONS = {"pipeline": list, "dataset": dict, "loader": dict}


class Split(NamedTuple):
    ops: list[Operator]
    dataset: Mapping[str, Any] | None  # the arguments of `read_dataset`, as they were typed
    loader: Mapping[str, Any]  # and those of `Loader`


class PipelineFile:
    """A file that has been parsed. Its operators are made only when a split is asked for, so that
    the `dialects` which it names can be imported first."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        from ..io.yamlfile import read_yaml  # PyYAML is slow to import

        document = read_yaml(path, unique=True)
        self.splits: dict[Any, Any] = document if isinstance(document, dict) else {}
        self.version = as_type(self.splits.pop("onewarp", None), int)
        if self.version not in range(1, VERSION + 1):
            raise ValueError(
                f"it has format version {self.version!r} and this onewarp reads 1 to {VERSION}; "
                "upgrade onewarp"
            )
        matches = (re.fullmatch(r"([a-z]+)\.[A-Z]\w*", text) for text in _texts(self.splits))
        self.dialects = {match[1] for match in matches if match}

    def split(self, split: str) -> Split:
        sections = {str(name): section for name, section in self.splits.items()}
        if not isinstance(section := sections.get(split), dict):
            raise ValueError(
                f"it has no split {split!r} with a `pipeline`; {nearest(split, sections)}"
            )
        for name, value in {"pipeline": None, **section}.items():
            if name not in SECTIONS:
                raise ValueError(f"{split} has an unknown key {name!r}; {nearest(name, SECTIONS)}")
            if not isinstance(value, SECTIONS[name]):
                wanted = "list of steps" if name == "pipeline" else "mapping"
                raise ValueError(f"{split}.{name} must be a {wanted}")
        ops = []
        for place, step in enumerate(section["pipeline"], 1):
            try:
                ops.append(from_data(step, self._find))
            except ValueError as error:
                raise ValueError(f"step {place} of {split}: {error}") from None
        return Split(ops, section.get("dataset"), section.get("loader", {}))

    def _find(self, name: str) -> Any:
        if self.version > 1:
            return registry.find(name)
        # Version 1 gave bare names to what the dialects share too. With a dialect imported, it
        # refused to save a user's operator of such a name.
        if self.dialects and registry.names_ours(f"common.{name}"):
            return registry.find(f"common.{name}")
        return registry.find(name, users_first=True)


def to_yaml(splits: Mapping[str, Mapping[str, Any]]) -> str:
    """A pipeline file. Each split has a `pipeline`, and may have a `dataset` and a `loader`."""
    import yaml

    document: dict[str, Any] = {"onewarp": VERSION}
    for split, section in splits.items():
        document[split] = to_data({**section, "pipeline": section["pipeline"].as_steps()})
    return yaml.safe_dump(
        document, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _texts(item)

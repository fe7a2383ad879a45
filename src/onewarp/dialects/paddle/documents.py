"""Paddle's YAML files: `_BASE_`, and tags, which stay data."""

from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ...errors import DataError
from ...io.yamlfile import read_yaml

MAX_FILES = 64


class Tagged(NamedTuple):
    """`!Name` and what follows it. Paddle would call that class; nothing is called here."""

    name: str
    value: Any


class _Loader(yaml.SafeLoader):
    def tagged(self, tag: str, node: Any) -> Tagged:
        if isinstance(node, yaml.MappingNode):
            return Tagged(tag.lstrip("!"), self.construct_mapping(node, deep=True))
        if isinstance(node, yaml.SequenceNode):
            return Tagged(tag.lstrip("!"), self.construct_sequence(node, deep=True))
        return Tagged(tag.lstrip("!"), self.construct_scalar(node))


_Loader.add_multi_constructor("", _Loader.tagged)


def read_document(path: Path) -> tuple[dict[str, Any], list[Path]]:
    """A config merged over its bases, and the files that it was read from."""
    files: list[Path] = []
    return _with_bases(path.resolve(), (), files), files


def _with_bases(path: Path, chain: tuple[Path, ...], read: list[Path]) -> dict[str, Any]:
    if path in chain:
        raise DataError(f"{chain[-1]} has {path} as a _BASE_, which leads back to it; remove one")
    read.append(path)
    if len(read) > MAX_FILES:
        raise DataError(f"{read[0]} is past the limit of {MAX_FILES} files reached through _BASE_")
    own = read_yaml(path, _Loader) or {}
    if not isinstance(own, dict):
        raise DataError(f"{path} must hold a mapping, with keys such as TrainReader")
    bases, document = own.pop("_BASE_", None) or [], dict[str, Any]()
    for name in bases if isinstance(bases, list) else [bases]:
        base = path.parent / Path(str(name).replace("\\", "/")).expanduser()
        if not base.is_file():
            raise DataError(f"{path} has {name!r} as a _BASE_, and there is no file {base}")
        document = _merged(document, _with_bases(base.resolve(), (*chain, path), read))
    return _merged(document, own)


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}

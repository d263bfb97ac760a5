"""Reading users' text and YAML files. YAML errors leave it to the caller to name the file."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from spatio_robot.errors import SpatioError
from spatio_robot.utils.storage import read_document

MAX_BYTES = 256 * 1024
Schema = TypeVar("Schema", bound=BaseModel)


def _encoding(start: bytes) -> str:
    """Return UTF-16, as Windows may save, if ``start`` has its byte-order mark, or else UTF-8.

    Either codec drops the mark.
    """
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def decode_text(raw: bytes) -> str:
    return raw.decode(_encoding(raw), errors="replace")


def text_lines(path: Path, longest: int) -> Iterator[str]:
    """Yield a text file's lines, and raise, naming the file, at one over ``longest`` characters."""
    with path.open("rb") as start:
        encoding = _encoding(start.read(2))
    with path.open(
        encoding=encoding, errors="surrogateescape" if "8" in encoding else "replace"
    ) as file:
        for number, line in enumerate(iter(lambda: file.readline(longest + 1), ""), 1):
            if len(line) > longest:
                raise SpatioError(f"{path}, line {number}, has over {longest:,} characters.")
            yield line


class _Loader(yaml.SafeLoader):
    """A YAML loader that refuses a key with two values, and aliases that expand too far."""

    def construct_document(self, node: yaml.Node) -> Any:
        for mapping in _mappings_in(node):
            firsts: dict[str, yaml.Node] = {}
            for key, value in mapping.value:
                if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    first = firsts.setdefault(key.value, value)
                    if first is not value and yaml.serialize(first) != yaml.serialize(value):
                        raise SpatioError(
                            f"line {key.start_mark.line + 1} gives {key.value[:40]!r} a second "
                            "value. Keep one."
                        )
        return super().construct_document(node)


def _mappings_in(root: yaml.Node) -> list[yaml.MappingNode]:
    """Return each mapping in a YAML document once, or raise if its aliases expand too far.

    Aliases of aliases let a few lines stand for billions of values.
    """
    waiting = [root]
    mappings: dict[yaml.MappingNode, None] = {}
    for _ in range(MAX_BYTES):
        if not waiting:
            return list(mappings)
        node = waiting.pop()
        if isinstance(node, yaml.MappingNode):
            mappings[node] = None
            waiting += [part for entry in node.value for part in entry]
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value
        if len(waiting) > MAX_BYTES:
            break
    raise ValueError(f"its aliases come to over {MAX_BYTES:,} values")


def read_yaml(path: Path) -> Any:
    """Return the file's document, however an editor or another program saved it."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SpatioError(f"cannot read it: {error.strerror}.") from error
    if len(raw) > MAX_BYTES:
        raise SpatioError(f"a settings file is at most {MAX_BYTES // 1024} KB, so this is not one.")
    text = decode_text(raw)
    # OpenCV's header and tags, tabs, and the spaces of pasted text are not YAML but mean no harm.
    text = re.sub(r"^%YAML.*|!!opencv-matrix|\x1a", "", text).replace("\xa0", " ").expandtabs(2)
    try:
        documents = (one for one in yaml.load_all(text, _Loader) if one is not None)
        first = next(documents, None)
        # "ros2 topic echo" prints one message after another, and may be cut off in the last.
        is_echo = isinstance(first, dict) and "header" in first
        if not is_echo and any(other != first for other in documents):
            raise SpatioError('it has a second document, after "---". Give each a file of its own.')
        return first
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise SpatioError(
            f"this is not valid YAML: {' '.join(str(error).split())[:200]}"
        ) from error


def validate(schema: type[Schema], content: Any) -> Schema:
    """Parse the content as ``schema``, or raise an error that names the first bad key."""
    if not isinstance(content, dict):
        raise SpatioError("it holds no keys.")
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        parts = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
        raise SpatioError(f"{': '.join(filter(None, parts))}.") from error


def read_settings(schema: type[Schema], path: Path) -> Schema:
    """Read one of Spatio's own JSON documents, and parse it as ``schema``."""
    content = read_document(path)
    try:
        return validate(schema, content)
    except SpatioError as error:
        raise SpatioError(f"{path}: {error}") from error

"""``--library``: a folder of the user's own objects."""

from __future__ import annotations

import hashlib
import json
import logging
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from spatio_robot import SpatioError
from spatio_robot.utils.settings_file import decode_text

from spatio_sim.world.objects.asset import Asset
from spatio_sim.world.objects.files import MESH_SUFFIXES, read_asset

MAX_ENTRIES, MAX_INDEX_BYTES = 20_000, 20_000_000
_MODEL_SUFFIXES = (".xml", ".mjcf", *MESH_SUFFIXES)  # in the order in which a folder's are chosen
_UNREAD_SUFFIXES = (
    *(".3mf", ".blend", ".dae", ".fbx", ".glb", ".gltf", ".ply"),
    *(".sdf", ".step", ".stp", ".urdf", ".usd", ".usdz"),
)
_log = logging.getLogger(__name__)


class _IndexRow(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str
    noun: str | None = None
    split: str | None = None
    scale: float | None = Field(default=None, gt=0, allow_inf_nan=False)


@dataclass(frozen=True)
class Entry:
    """One object of a library, which is read only when it is used."""

    name: str  # that of its file or folder, as ``plain_name`` gives it
    noun: str  # what instructions call it
    path: Path
    split: str | None
    scale: float | None


def plain_name(name: str) -> str:
    """Return a name in lower case, with single spaces for its underscores and hyphens."""
    name = unicodedata.normalize("NFKC", name)  # macOS stores accents as separate characters
    return " ".join(name.lower().replace("_", " ").replace("-", " ").split())


class Library:
    """The MJCF folders and the OBJ and STL files in a folder, or those of one split."""

    def __init__(self, folder: Path | str, split: str | None = None) -> None:
        self.folder, self.split = Path(folder), split
        try:
            files, index = _find_files(self.folder), _read_index(self.folder / "index.json")
        except OSError as error:
            raise SpatioError(
                f"Cannot read the library at {error.filename}: {error.strerror}."
            ) from error
        if not files:
            raise SpatioError(
                f"{folder} has no objects. A library holds OBJ or STL files, or folders that "
                "each have a model.xml or one mesh."
            )
        _warn(
            f"{self.folder / 'index.json'} names objects that are not there", index.keys() - files
        )
        self._all = []
        for name, path in files.items():
            row = index.get(name, _IndexRow(name=name))
            noun = " ".join((row.noun or "").split()) or name
            self._all.append(Entry(name, noun, path, row.split, row.scale))
        self.entries = [
            entry
            for entry in self._all
            if split is None or (entry.split and plain_name(entry.split) == plain_name(split))
        ]
        if not self.entries:
            splits = ", ".join(sorted({entry.split for entry in self._all if entry.split}))
            known = f"Choose from {splits}." if splits else "Splits are given in its index.json."
            raise SpatioError(f"{folder} has no objects in the split {split!r}. {known}")
        self._assets: dict[str, Asset] = {}

    @property
    def identity(self) -> str:
        """Its folder's name, its split and a digest of its entries, for results to record."""
        entries = [(entry.name, entry.noun, entry.scale) for entry in self.entries]
        digest = hashlib.sha256(repr((entries,)).encode()).hexdigest()[:8]
        return f"{self.folder.resolve().name}-{self.split or 'all'}-{digest}"

    def find(self, name: str) -> Entry | None:
        """Return the object of this split that has this name, or else this noun."""
        name = plain_name(name)
        found = [entry for entry in self.entries if entry.name == name]
        found += [entry for entry in self.entries if plain_name(entry.noun) == name]
        return next(iter(found), None)

    def load(self, entry: Entry) -> Asset:
        if entry.name not in self._assets:
            self._assets[entry.name] = read_asset(entry.path, entry.scale)
        return self._assets[entry.name]


def open_library(folder: Path | None, split: str | None) -> Library | None:
    """Open the library that ``--library`` and ``--split`` name, if they name one."""
    if folder is None and split is not None:
        raise SpatioError("--split chooses among a library's objects. Give --library too.")
    return None if folder is None else Library(folder, split)


def _listing(folder: Path) -> list[Path]:
    paths = [path for path in folder.iterdir() if not path.name.startswith((".", "__"))]
    if len(paths) > MAX_ENTRIES:
        raise SpatioError(f"{folder} has over {MAX_ENTRIES:,} entries. Use a smaller library.")
    return sorted(paths)


def _find_files(folder: Path) -> dict[str, Path]:
    paths = _listing(folder)
    if own := [path for path in paths if path.name.lower() == "model.xml"]:
        return {plain_name(folder.resolve().name): own[0]}
    files: dict[str, Path] = {}
    left_out: dict[str, str] = {}
    for path in paths:
        if path.is_dir():
            contents = _listing(path)
            name, file = path.name, _main_file(contents)
        else:
            contents = [path]
            name, file = path.stem, path if path.suffix.lower() in MESH_SUFFIXES else None
        suffixes = {one.suffix.lower() for one in contents}
        if not file and suffixes & {*_MODEL_SUFFIXES, *_UNREAD_SUFFIXES}:
            left_out[path.name] = plain_name(name)
        if file and files.setdefault(plain_name(name), file) != file:
            raise SpatioError(
                f"{files[plain_name(name)]} and {file} are both named {plain_name(name)!r}. "
                "Rename or remove one."
            )
    _warn(
        f"Left out of {folder}, as each is not an OBJ, an STL, or a folder with a model.xml or "
        "just one mesh",
        [entry for entry, name in left_out.items() if name not in files],
    )
    return files


def _warn(problem: str, names: Collection[str]) -> None:
    if names:
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        _log.warning("%s: %s%s.", problem, ", ".join(map(repr, sorted(names)[:5])), more)


def _main_file(paths: list[Path]) -> Path | None:
    """Return the model.xml among a folder's files, or else its only MJCF, OBJ or STL."""
    paths = [path for path in paths if path.name != "package.xml"]  # a ROS package's manifest
    for choices in (
        [path for path in paths if path.name.lower() == "model.xml"],
        *([path for path in paths if path.suffix.lower() == s] for s in _MODEL_SUFFIXES),
    ):
        # One of several files may be only a part of the object.
        if choices:
            return choices[0] if len(choices) == 1 else None
    return None


def _read_index(path: Path) -> dict[str, _IndexRow]:
    if not path.exists():
        return {}
    if path.stat().st_size > MAX_INDEX_BYTES:
        raise SpatioError(f"{path} is over {MAX_INDEX_BYTES // 10**6} MB.")
    try:
        content = json.loads(decode_text(path.read_bytes()), object_pairs_hook=_lower_keys)
        rows = TypeAdapter(list[_IndexRow]).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"[{key!r}]" for key in first["loc"])
        raise SpatioError(
            f'{path}{where}: {first["msg"]}. It must be a JSON list of objects, each with a "name".'
        ) from error
    except (ValueError, RecursionError) as error:
        raise SpatioError(f"{path} is not valid JSON: {error}.") from error
    index: dict[str, _IndexRow] = {}
    for row in rows:
        is_file = row.name.lower().endswith(MESH_SUFFIXES)
        name = plain_name(Path(row.name).stem if is_file else row.name)
        if index.setdefault(name, row) != row:
            raise SpatioError(f"{path} has two different rows for {name!r}. Keep one.")
    return index


def _lower_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in pairs:
        if key.lower() in content and content[key.lower()] != value:
            raise ValueError(f"a row gives {key!r} two values")
        content[key.lower()] = value
    return content

"""A copy of a user's OBJ or STL, with its materials and textures, that Open3D reads in full.

Open3D silently leaves out indented lines, and textures that are neither PNG nor JPEG.
"""

from __future__ import annotations

import hashlib
import logging
import re
from pathlib import Path, PureWindowsPath

from PIL import Image
from spatio_perception.io.images import MAX_PIXELS
from spatio_robot import SpatioError
from spatio_robot.model.mesh_files import statements, whole_obj, whole_stl
from spatio_robot.model.resources import MAX_MODEL_BYTES, check_size

TEXTURE_SIDE = 1024
_MAP_OPTIONS = re.compile(r"(-[a-z]+( (on|off|[-+.\d]+)(?= ))+ )*")


def copy_stl(path: Path, folder: Path) -> tuple[Path, int]:
    """Write a clean copy of an STL into ``folder``. Return its path and its triangle count."""
    content, triangles = whole_stl(path)
    (folder / "mesh.stl").write_bytes(content)
    return folder / "mesh.stl", triangles


def copy_obj(path: Path, folder: Path) -> tuple[Path, int]:
    """Write a clean copy of an OBJ into ``folder``. Return its path and its triangle count."""
    lines = whole_obj(path)
    libraries = dict.fromkeys(line[7:] for line in lines if line.startswith("mtllib "))
    used = {line[7:] for line in lines if line.startswith("usemtl ")}
    materials = []
    for text in libraries:
        # It is one name with spaces in it, or several names.
        for name in re.split(r"(?i)(?<=\.mtl) ", text):
            if library := _find(name, path):
                materials += _copy_materials(library, used, folder)
    (folder / "mesh.mtl").write_text("\n".join([*materials, ""]), "utf-8")
    rest = (line for line in lines if not line.startswith("mtllib "))
    (folder / "mesh.obj").write_text("\n".join(["mtllib mesh.mtl", *rest, ""]), "utf-8")
    return folder / "mesh.obj", sum(line.count(" ") - 2 for line in lines if line.startswith("f "))


def _copy_materials(library: Path, used: set[str], folder: Path) -> list[str]:
    """Return the statements that give the used materials their colours and textures."""
    check_size(library, MAX_MODEL_BYTES)
    kept, is_used = [], False
    for line in statements(library.read_bytes()):
        key, _, value = line.partition(" ")
        is_used = value in used if key == "newmtl" else is_used
        if is_used and key.lower() in ("newmtl", "kd"):
            kept.append(line)
        elif is_used and key.lower() == "map_kd":
            name = _MAP_OPTIONS.sub("", value, count=1)
            if texture := _find(name, library):
                kept.append(f"map_Kd {_copy_texture(texture, folder)}")
    return kept


def _copy_texture(path: Path, folder: Path) -> str:
    """Copy a texture as a PNG of at most ``TEXTURE_SIDE`` pixels a side, and return its name."""
    copy = folder / f"{hashlib.sha256(bytes(path)).hexdigest()}.png"
    if copy.exists():
        return copy.name
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            # Pillow's own conversion clips 16-bit greys.
            is_deep = image.mode.startswith("I")
            rgb = (image.point(lambda grey: grey / 257) if is_deep else image).convert("RGB")
    except Image.DecompressionBombError as error:
        raise SpatioError(f"{path} has over {MAX_PIXELS:,} pixels. Scale it down.") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise SpatioError(f"The texture {path} is damaged. Save it again, as PNG.") from error
    size = min(rgb.width, TEXTURE_SIDE), min(rgb.height, TEXTURE_SIDE)
    rgb.resize(size, Image.Resampling.BOX).save(copy, compress_level=0)
    return copy.name


def _find(name: str, near: Path) -> Path | None:
    """Return the file that the file ``near`` refers to as ``name``, or warn and return None.

    The name may be from another computer, so its case and its folder may be wrong.
    """
    written = PureWindowsPath(name.strip('"'))
    for place in (near.parent / written.as_posix(), near.parent / written.name):
        if place.is_file():
            return place
        for path in sorted(place.parent.glob("*")):
            if path.name.lower() == place.name.lower() and path.is_file():
                return path
    logging.getLogger(__name__).warning(
        "%r names %r, which is missing. The object is drawn without it.", str(near), name
    )
    return None

"""Reading mesh files strictly, since the libraries' readers skip what they cannot parse."""

from __future__ import annotations

import io
import re
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from spatio_robot.errors import SpatioError
from spatio_robot.model.resources import check_size
from spatio_robot.utils.settings_file import decode_text

MAX_MESH_BYTES = 100_000_000
_SHORTEST, _LONGEST = 0.001, 10.0  # metres, of a link's mesh
_STL_HEADER, _STL_TRIANGLE = 84, 50  # bytes


def statements(raw: bytes) -> list[str]:
    """Return the lines of an OBJ, MTL or ASCII STL with single spaces, and no comment lines."""
    lines = (" ".join(line.split()) for line in decode_text(raw).rstrip("\0\x1a").splitlines())
    text = "\n".join(line for line in lines if line and line[0] != "#")
    return text.replace("\\\n", " ").splitlines()


def whole_obj(path: Path) -> list[str]:
    """Return an OBJ's statements. Refuse a file that is cut off or has free-form surfaces."""
    lines = statements(path.read_bytes())
    if any(line.startswith("surf ") for line in lines):
        raise SpatioError(f"{path} has free-form (NURBS) surfaces. Export it as a polygon mesh.")
    last = lines[-1].split() if lines else []
    if last[:1] in (["v"], ["f"]) and len(last) < 4:
        raise SpatioError(f"{path} is damaged: it ends in the middle of a line. Export it again.")
    return lines


def whole_stl(path: Path) -> tuple[bytes, int]:
    """Return an STL's normalised bytes and its number of triangles. Refuse a damaged file."""
    raw = path.read_bytes()
    count = int.from_bytes(raw[_STL_HEADER - 4 : _STL_HEADER], "little")
    end = _STL_HEADER + count * _STL_TRIANGLE
    # Some programs pad a binary file. Its header may begin with "solid", as an ASCII one does.
    if count and 0 <= len(raw) - end < _STL_TRIANGLE:
        return raw[:end], count
    lines = statements(raw.lower())
    if not (lines and lines[0].startswith("solid") and lines[-1].startswith("endsolid")):
        raise SpatioError(f"{path} is empty or damaged: it is no whole STL. Export it again.")
    text = _with_points("\n".join([*lines, ""]))
    if re.search(r"\nvertex .*(nan|inf)", text):
        raise SpatioError(f"{path} is damaged: some coordinates are not numbers. Export it again.")
    return text.encode(), text.count("endfacet")


def _with_points(text: str) -> str:
    """Replace the decimal commas that some locales write with decimal points."""
    return re.sub(r",(?<=\d,)(?=\d)", ".", text)


def read_hull(path: Path, scale: np.ndarray) -> np.ndarray:
    """Return the (N, 3) vertices of the convex hull of an STL, OBJ, DAE, PLY or glTF mesh.

    ``scale`` must bring it to metres.
    """
    check_size(path, MAX_MESH_BYTES)
    try:
        points = _vertices(path) * scale
        points = np.array(points[ConvexHull(points).vertices])
    except SpatioError:
        raise
    except Exception as error:  # each format's reader has errors of its own
        reason = " ".join(str(error).split())[:120]
        raise SpatioError(f"{path} is not a readable solid mesh ({reason}).") from error
    if not _SHORTEST <= (longest := np.ptp(points, axis=0).max()) <= _LONGEST:
        raise SpatioError(
            f"{path} comes to {longest:.3g} m long, so its scale in the model is wrong. "
            'A mesh in millimetres needs scale="0.001 0.001 0.001", and one in metres none.'
        )
    return points


def _vertices(path: Path) -> np.ndarray:
    import trimesh

    suffix = path.suffix.lower()
    if suffix == ".obj":
        # A hull needs no faces, and trimesh misreads those that count their vertices backwards.
        rows = [_with_points(line) for line in whole_obj(path) if line.startswith("v ")]
        if not rows:
            raise ValueError("it has no vertices")
        return np.loadtxt(rows, usecols=(1, 2, 3), ndmin=2)
    if suffix == ".dae":
        return _collada_vertices(path)
    source = io.BytesIO(whole_stl(path)[0]) if suffix == ".stl" else path
    # Unprocessed, because processing drops the vertices that are not numbers.
    scene = trimesh.load_scene(source, suffix[1:], skip_materials=True, process=False)
    if not all(np.isfinite(part.vertices).all() for part in scene.geometry.values()):
        raise ValueError("some coordinates are not numbers")
    return scene.to_mesh().process().vertices


def _collada_vertices(path: Path) -> np.ndarray:
    """Return a COLLADA file's (N, 3) vertices in metres. Only this format states its unit."""
    import collada

    # Makers' textures are often missing, so errors are let pass and the shapes are counted.
    document = collada.Collada(str(path), ignore=[collada.DaeError])
    shapes = list(document.scene.objects("geometry"))
    if len(shapes) < len(document.scene.xmlnode.findall(".//{*}instance_geometry")):
        raise ValueError("some of its shapes are damaged")
    parts = [part for shape in shapes for part in shape.primitives() if len(part)]
    points = np.concatenate([part.vertex[np.unique(part.vertex_index)] for part in parts])
    return points.astype(float) * (document.assetInfo.unitmeter or 1)

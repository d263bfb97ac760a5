"""The values of a URDF that MuJoCo would misread or refuse, checked or put right in its XML."""

from __future__ import annotations

import re
from xml.etree import ElementTree

import numpy as np

LEAST_INERTIA = "1e-6"  # kg m^2


def check_numbers(root: ElementTree.Element) -> None:
    """Refuse a URDF's poses and sizes that are not finite, which MuJoCo would take for zero."""
    for owner in root:
        for part in (
            *owner.findall("collision//*"),
            *owner.findall("origin"),
            *owner.findall("axis"),
        ):
            for key in ("xyz", "rpy", "size", "radius", "length", "scale"):
                if re.search("(?i)nan|inf", part.get(key, "")):
                    raise ValueError(f"the {key} of {owner.get('name')!r} is not a finite number.")


def settle_inertia(inertial: ElementTree.Element) -> None:
    """Give a URDF link a small inertia if its own is missing or impossible, as makers' often are."""
    given = inertial.find("inertia")
    values = {} if given is None else given.attrib
    keys = [["i" + "".join(sorted(row + column)) for column in "xyz"] for row in "xyz"]
    matrix = np.array([[values.get(key, 0) for key in row] for row in keys], float)
    if not np.isfinite(matrix).all() or np.linalg.eigvalsh(matrix)[0] < 1e-12:
        inertia = ElementTree.SubElement(inertial, "inertia") if given is None else given
        inertia.attrib = dict.fromkeys(("ixy", "ixz", "iyz"), "0")
        inertia.attrib |= dict.fromkeys(("ixx", "iyy", "izz"), LEAST_INERTIA)


def settle_limits(joint: ElementTree.Element) -> bool:
    """Narrow a URDF joint's limits to its soft ones. Return whether it has the limits it needs."""
    if joint.get("type") not in ("revolute", "prismatic"):
        return True
    if (limit := joint.find("limit")) is None:
        return False
    lower, upper = (float(limit.get(end, 0)) for end in ("lower", "upper"))
    for safety in joint.findall("safety_controller"):
        low, high = (float(safety.get(f"soft_{end}_limit", 0)) for end in ("lower", "upper"))
        if low < high:
            lower, upper = max(lower, low), min(upper, high)
    limit.attrib.update(lower=str(lower), upper=str(upper))
    if not lower < upper:
        joint.remove(limit)
    return lower < upper

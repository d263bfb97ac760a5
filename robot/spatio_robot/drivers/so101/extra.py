"""Importing LeRobot, which is an optional dependency."""

from __future__ import annotations

import importlib
from typing import Any

from spatio_robot.errors import SpatioError


def import_lerobot(module: str, extra: str = "lerobot") -> Any:
    try:
        if extra == "lerobot":
            importlib.import_module("rustypot")
        return importlib.import_module(f"lerobot.{module}")
    except ImportError as error:
        raise SpatioError(
            f"This needs the {extra} extra and Python 3.12 ({error}). "
            f'Install it: pip install "spatio-robotics[{extra}]"'
        ) from error

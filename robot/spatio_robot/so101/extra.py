"""LeRobot is an optional dependency."""

from __future__ import annotations

import importlib
from typing import Any

from spatio_robot.errors import SpatioError


def import_lerobot(module: str) -> Any:
    try:
        importlib.import_module("rustypot")
        return importlib.import_module(f"lerobot.{module}")
    except ImportError as error:
        raise SpatioError(
            f"The SO-101 driver needs the lerobot extra and Python 3.12 ({error}). "
            'Install it: pip install "spatio-robotics[lerobot]"'
        ) from error

"""LeRobot's plain pipelines serve, since the head scales its own inputs."""

from __future__ import annotations

from typing import Any

from lerobot.processor import make_default_pre_post_processors


def make_spatio_pre_post_processors(config: Any, dataset_stats: Any = None) -> tuple[Any, Any]:
    return make_default_pre_post_processors(config, dataset_stats)

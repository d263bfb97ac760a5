import importlib.util
from contextlib import closing
from pathlib import Path

import pytest

HAS_ROS = importlib.util.find_spec("rclpy") is not None
_RUN_WITHOUT = ("test_launch.py", "test_release_names.py")
collect_ignore = [
    path.name
    for path in Path(__file__).parent.glob("test_*.py")
    if not HAS_ROS and path.name not in _RUN_WITHOUT
]


@pytest.fixture
def stack(tmp_path):
    pytest.importorskip("rclpy", reason="these tests need ROS 2: run `make test-ros`")
    from harness import Stack

    with closing(Stack(tmp_path)) as stack:
        yield stack

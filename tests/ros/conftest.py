import importlib.util
from contextlib import closing

import pytest

HAS_ROS = importlib.util.find_spec("rclpy") is not None
collect_ignore = (
    []
    if HAS_ROS
    else ["test_messages.py", "test_nodes.py", "test_so101_node.py", "test_whole_loop.py"]
)


@pytest.fixture
def stack(tmp_path):
    pytest.importorskip("rclpy", reason="these tests need ROS 2: run `make test-ros`")
    from harness import Stack

    with closing(Stack(tmp_path)) as stack:
        yield stack

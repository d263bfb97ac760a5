"""The ``main`` of every node."""

from __future__ import annotations

import gc
import importlib
import signal
import sys
import time

from spatio_robot.errors import SpatioError
from spatio_robot.ros.localhost import keep_to_localhost

_WINDING_DOWN = 0.3  # seconds


def run_node(target: str) -> None:
    """Spin the node class named as ``module:Class`` until Ctrl+C or SIGTERM.

    If it has a method ``wind_down``, that is then called, and the node spins for a moment more.
    """
    try:
        import rclpy
        import rclpy.executors
        from rclpy.signals import SignalHandlerOptions
    except ImportError as error:
        sys.exit(f"error: ROS 2 is not available ({error}). Source its setup file first.")
    keep_to_localhost(rclpy.get_rmw_implementation_identifier())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    module, name = target.split(":")
    node, status = None, 0
    try:
        # rclpy's own handlers would close the context under a callback that is publishing.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = getattr(importlib.import_module(module), name)()
        # A full collection would walk all that start-up has loaded, and stall a control tick.
        gc.freeze()
        stopping: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: stopping.append(received))
        executor = rclpy.executors.SingleThreadedExecutor()
        executor.add_node(node)
        while not stopping:
            executor.spin_once(timeout_sec=0.1)
        if wind_down := getattr(node, "wind_down", None):
            # Goals must be cancelled, and callers answered, while the node can still talk.
            wind_down()
            deadline = time.monotonic() + _WINDING_DOWN
            while time.monotonic() < deadline:
                executor.spin_once(timeout_sec=0.02)
    except KeyboardInterrupt:
        pass
    except SpatioError as error:
        print(f"error: {error}", file=sys.stderr)
        status = 2
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        gc.unfreeze()
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()
    sys.exit(status)

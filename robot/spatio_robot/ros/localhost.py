"""Keeping a node off the network when ROS is set to localhost alone.

Fast DDS does not see to that itself. On Humble a profile's own UDP transport stays open. On Jazzy a
node stops announcing itself, but still answers any machine that names it as a peer.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

from spatio_robot.model.resources import ament_prefixes

_PROFILES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_LOOPBACK = "share/spatio_robotics/launch/config/dds_loopback.xml"


def is_localhost_only() -> bool:
    """Return whether the environment confines ROS to this machine.

    ROS_STATIC_PEERS names machines that are wanted, unless ROS_LOCALHOST_ONLY overrules it.
    """
    setting = os.environ.get
    is_local = setting("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    return setting("ROS_LOCALHOST_ONLY") == "1" or (is_local and not setting("ROS_STATIC_PEERS"))


def keep_to_localhost(middleware: str) -> None:
    """If ROS is confined to localhost, switch Fast DDS to a loopback-only profile.

    It must be called before ``rclpy.init``.
    """
    if "fastrtps" not in middleware or not is_localhost_only():
        return
    places = (Path(prefix, _LOOPBACK) for prefix in ament_prefixes())
    profile = next(filter(Path.is_file, places), None)
    for name in _PROFILES:
        os.environ.pop(name, None)
    # A profile in the working folder would be read last, and win.
    os.environ["SKIP_DEFAULT_XML_FILE"] = "1"
    if profile is None:
        print(
            f"warning: {_LOOPBACK} is not installed, so peers can reach this node.", file=sys.stderr
        )
    else:
        # With any other range, or with ROS_LOCALHOST_ONLY, Jazzy adds an open transport of its own.
        os.environ.pop("ROS_LOCALHOST_ONLY", None)
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
        os.environ.update(dict.fromkeys(_PROFILES, str(profile)))

#!/usr/bin/env bash
# Runs a Python that has rclpy (a sourced ROS's, or else the test wheels'), on loopback alone.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/.venv/bin/python
if ! "$python" -c "import rclpy" 2>/dev/null && [ -x "$root/.venv-ros/bin/python" ]; then
  python=$root/.venv-ros/bin/python
fi
export AMENT_PREFIX_PATH=$root/.venv${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}

# The tests' DDS profile already keeps to loopback. A network namespace makes sure of it.
if unshare -rn ip link set lo up 2>/dev/null; then
  # There is no network inside, so the models are fetched first.
  "$python" -c "
from spatio_perception.detection.pretrained import OWL_VIT
from spatio_perception.model import config, hub
default = config.OpenConfig()
for name in (default.backbone, default.geometry_encoder, default.namer, OWL_VIT):
    hub.fetch(name)"
  export SPATIO_OWN_NETWORK=1  # so the tests may add links and namespaces
  exec unshare -rn sh -c 'ip link set lo up && exec "$@"' sh "$python" "$@"
fi
exec "$python" "$@"

#!/usr/bin/env bash
# Installs the last commit as a user would, outside the checkout, and runs the demo:
# from a wheel on the oldest Python that the core supports, and from a git URL on the tested one.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
uv=$(command -v uv || echo "$root/.tools/bin/uv")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH

demo_with() {
  "$uv" venv --quiet --python "$1" "env-$2"
  "$uv" pip install --quiet --python "env-$2" "$3"
  "env-$2/bin/python" --version
  "env-$2/bin/spatio" demo
}

git clone --quiet "$root" source
"$uv" build --quiet --wheel --out-dir dist source
rm -rf source
demo_with "${OLDEST_PYTHON:-3.10}" wheel dist/*.whl
demo_with "$root/.venv/bin/python" git "spatio-robotics @ git+file://$root"

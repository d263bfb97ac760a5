#!/usr/bin/env bash
# Reruns the README's figures, in its order. Each benchmark resumes, and keeps its records in runs/.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${FRAMES:?Give FRAMES=, a list of labelled photographs. See docs/photographs.md.}"
: "${LIBRARY:?Give LIBRARY=, a folder of scanned objects with a test split. See docs/objects.md.}"
: "${SENTENCES:?Give SENTENCES=, a list of labelled instructions. See docs/instructions.md.}"
spatio=.venv/bin/spatio

$spatio bench photos "$FRAMES"
$spatio bench instructions "$SENTENCES" --split test
for policy in skills oracle; do
  $spatio bench sim --task everyday --library "$LIBRARY" --split test --policy $policy
  $spatio bench sim --task chores --policy $policy
done
.venv-libero/bin/spatio bench libero --suite libero_object --sensor rgbd
.venv-libero/bin/spatio bench libero --suite libero_object --sensor rgb --episodes 3
$spatio bench answers --frames "$FRAMES"
$spatio bench speed --only first-look

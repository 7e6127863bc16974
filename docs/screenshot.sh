#!/bin/sh
# Makes docs/window.png. Usage: docs/screenshot.sh [PATH TO backstep-gui]
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
program=${1:-$root/build/release/bin/backstep-gui}
case=$root/tests/data/cases/faults/chaotic_rollout_explodes

QT_QPA_PLATFORM=offscreen "$program" "$case/model.onnx" --inputs "$case/inputs.npz" \
    --device cpu --theme dark --size 1600x960 -x /dev/stdin <<SCRIPT
diagnose
break /Neg if norm(grad(state.11)) > 1e9
continue
print grad state.11[0:4]
screenshot "$root/docs/window.png"
SCRIPT

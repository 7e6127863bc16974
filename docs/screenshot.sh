#!/bin/sh
# Makes docs/overview.png and docs/window.png. Usage: docs/screenshot.sh [PATH TO backstep-gui]
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
program=${1:-$root/build/release/bin/backstep-gui}

# Runs the script on standard input, on a case of tests/data/cases.
play() {
    QT_QPA_PLATFORM=offscreen "$program" "$root/tests/data/cases/$1/model.onnx" \
        --inputs "$root/tests/data/cases/$1/inputs.npz" --device cpu --theme dark --size 1600x960 -x /dev/stdin
}

play programs/elman_rnn <<SCRIPT
continue
goto grad /Add_1_output_0@3
print norm(grad(w_rec))
screenshot "$root/docs/overview.png"
SCRIPT

play faults/chaotic_rollout_explodes <<SCRIPT
diagnose
break /Neg if norm(grad(state.11)) > 1e9
continue
print grad state.11[0:4]
screenshot "$root/docs/window.png"
SCRIPT

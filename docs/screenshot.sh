#!/bin/sh
# Makes the manual's pictures. Usage: docs/screenshot.sh [PATH TO backstep-gui]
set -eu
docs=$(cd "$(dirname "$0")" && pwd)
program=$(realpath "${1:-$docs/../build/release/bin/backstep-gui}")
cases=$docs/../tests/data/cases
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$docs"

# Runs the script on standard input in a window with these arguments.
play() {
    QT_QPA_PLATFORM=offscreen "$program" "$@" --device cpu -x /dev/stdin
}

play_case() {
    play "$cases/$1/model.onnx" --inputs "$cases/$1/inputs.npz" --theme dark --size "$2"
}

play_case programs/elman_rnn 1600x800 <<SCRIPT
continue
goto grad /Add_1_output_0@3
print norm(grad(w_rec))
screenshot overview.png
SCRIPT

play_case faults/chaotic_rollout_explodes 1600x960 <<SCRIPT
diagnose
break /Neg if norm(grad(state.11)) > 1e9
continue
print grad state.11[0:4]
screenshot window.png
SCRIPT

play example:nan_in_backward --theme light --size 1280x720 <<SCRIPT
continue
screenshot tutorial/run.png
diagnose
goto grad distance@13
screenshot tutorial/origin.png
SCRIPT

sed 's/sqrt(%squared_distance)/reduce_l2(%move, keepdims=0)/' ../resources/examples/nan_in_backward.bir \
    >"$scratch/tracker.bir"
play "$scratch/tracker.bir" --theme light --size 1280x720 <<SCRIPT
continue
diagnose
screenshot tutorial/fixed.png
SCRIPT

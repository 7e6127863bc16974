#!/bin/bash
# Runs Backstep's Vulkan tests and benchmarks from the archive of packaging/bundle-gpu-check.sh.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

usage() {
    cat <<END
Usage: run.sh [all|tests|bench]
       run.sh backstep ARGUMENTS...    paths are from this folder

Everything runs on vulkan:0, the best GPU. All that is printed also goes to report.txt.
PYTHON names the interpreter for the benchmarks. Peers are timed if it has them.
END
}

python=${PYTHON:-python3}
failures=()

is_at_least() {
    printf '%s\n' "$2" "$1" | sort --version-sort --check=quiet
}

system_library() {
    /sbin/ldconfig -p | awk -v name="$1" '$1 == name && /64/ && !found++ { print $NF }'
}

newest_cxx_version() {
    grep --text --only-matching --no-messages 'GLIBCXX_[0-9.]*[0-9]' "$1" | sort --version-sort | tail -1
}

use_bundled() {
    ln --symbolic --force --relative "$@" run/
}

# The GPU's driver is loaded into our programs, and needs libraries as new as this system's. They need ones as new as
# those they were built with. So of those that both use, the newer is linked into run/.
choose_libraries() {
    local library
    rm -rf run
    mkdir run
    use_bundled lib/own/*
    if is_at_least "$(getconf GNU_LIBC_VERSION)" "$(<lib/glibc.txt)"; then
        ln --symbolic "$(<lib/loader.txt)" run/
        for library in lib/common/*; do
            [[ -n $(system_library "${library##*/}") ]] || use_bundled "$library"
        done
    else
        use_bundled lib/glibc/* lib/common/*
    fi
    if ! is_at_least "$(newest_cxx_version "$(system_library libstdc++.so.6)")" \
        "$(newest_cxx_version lib/cxx/libstdc++.so.6)"; then
        use_bundled lib/cxx/*
    fi
}

# Only our programs get those libraries, and not Python or the shell's tools.
write_launchers() {
    local program
    for program in bin/*; do
        cat >"run/${program##*/}" <<END
#!/bin/sh
LD_LIBRARY_PATH="\$PWD/run\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}" VK_LAYER_PATH=layers LC_ALL=C.UTF-8 exec $program "\$@"
END
        chmod +x "run/${program##*/}"
    done
}

step() {
    printf '\n== %s\n' "$*"
    "$@" || failures+=("$*")
}

python_has() {
    "$python" -c 'import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))' "$@" \
        2>/dev/null || {
        printf '\nSkipping a benchmark, which needs %s with: %s\n' "$python" "$*"
        return 1
    }
}

run_tests() {
    step run/test_devices "" -silent
    step run/test_ops VulkanOperatorTest -silent
    step run/test_ops RandomProgramsTest -silent
    step run/test_engine StretchTest -silent
    step run/test_engine TimeTravelTest -silent
    step run/test_formats CasesTest -silent
}

run_benchmarks() {
    local cuda=()
    if python_has json; then
        step "$python" tests/bench/vulkan_counts.py --backstep run/backstep --repeat 5
    fi
    if python_has numpy; then
        step "$python" tests/bench/vulkan_matmul.py --backstep run/backstep
    fi
    if python_has numpy torch jax onnx onnxruntime; then
        "$python" -c 'import torch; exit(not torch.cuda.is_available())' && cuda=(--cuda)
        step "$python" tests/bench/compare.py --backstep run/backstep --device vulkan --modes grad "${cuda[@]}"
    fi
}

check() {
    step run/backstep devices
    [[ $1 == bench ]] || run_tests
    [[ $1 == tests ]] || run_benchmarks
    if ((${#failures[@]} > 0)); then
        printf '\nFailed: %s\n' "${failures[@]}"
        return 1
    fi
    printf '\nAll that ran has passed.\n'
}

choose_libraries
write_launchers
case ${1:-all} in
all | tests | bench) check "${1:-all}" 2>&1 | tee report.txt ;;
backstep) exec run/backstep "${@:2}" ;;
-h | --help) usage ;;
*)
    usage >&2
    exit 2
    ;;
esac

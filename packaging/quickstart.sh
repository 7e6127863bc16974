#!/bin/bash
# From a fresh Debian 12 to a working Backstep in build/release/bin.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

usage() {
    cat <<END
Usage: packaging/quickstart.sh run|test|build|install

Each installs the packages of packaging/dependencies.txt that are missing, and builds.
  run     then opens an example
  test    then runs the tests
  build   stops there
  install then makes the packages backstep and backstep-gui, and installs them
END
}

# Builds the given targets, or everything.
build() {
    packaging/install-packages.sh packaging/dependencies.txt
    cmake --preset release
    cmake --build --preset release --parallel "$(nproc)" --target "${@:-all}"
}

open_example() {
    local example=example:exploding_rnn
    if [[ -n ${DISPLAY:-}${WAYLAND_DISPLAY:-} ]]; then
        exec build/release/bin/backstep open "$example"
    fi
    echo "There is no display to open a window on (DISPLAY and WAYLAND_DISPLAY are not set)."
    echo "Printing the gradients of the example instead: build/release/bin/backstep grad $example"
    exec build/release/bin/backstep grad "$example"
}

install_packages() {
    local folder=$PWD/build/release/packages as_root=()
    ((EUID == 0)) || as_root=(sudo)
    rm -rf "$folder"
    cpack --config build/release/CPackConfig.cmake
    "${as_root[@]}" apt-get install -y --reinstall "$folder"/*.deb
}

case "$*" in
run)
    build backstep backstep-gui
    open_example
    ;;
test)
    build
    QT_QPA_PLATFORM=offscreen ctest --preset release --parallel "$(nproc)" --no-tests=error
    ;;
build)
    build backstep backstep-gui
    ;;
install)
    build backstep backstep-gui
    install_packages
    ;;
-h | --help)
    usage
    ;;
*)
    usage >&2
    exit 2
    ;;
esac

#!/bin/bash
# Makes the Debian packages of a finished build, and tries them unpacked: check-packages.sh BUILD_FOLDER
set -euo pipefail

source=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(cd "${1:?Usage: packaging/check-packages.sh BUILD_FOLDER}" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
usr="$scratch/any földer/usr"

# expect PATTERN COMMAND...: the command prints a line that matches, whatever its status.
expect() {
    local output
    output=$("${@:2}" 2>&1) || true
    grep --quiet --extended-regexp -- "$1" <<<"$output" && return
    printf 'Expected "%s" from %s, but got:\n%s\n' "$1" "${*:2}" "$output" >&2
    exit 1
}

# What bash offers at the end of these words.
completions() {
    bash -c 'source /usr/share/bash-completion/bash_completion && source "$0"
             COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"; COMP_POINT=${#COMP_LINE}
             _backstep; echo "${COMPREPLY[*]}"' "$usr/share/bash-completion/completions/$1" "$@"
}

# The default compression takes longer than all the checks.
cpack --config "$build/CPackConfig.cmake" -B "$scratch" -D CPACK_DEBIAN_COMPRESSION_TYPE=zstd
export PATH=$usr/bin:$PATH

echo "backstep alone"
dpkg-deb --extract backstep_*.deb "${usr%/usr}"
expect 'libvulkan1.*vulkan-icd|vulkan-icd.*libvulkan1' dpkg-deb --field backstep_*.deb Depends
if dpkg-deb --field backstep_*.deb Depends | grep --ignore-case qt; then
    echo "The command line must not depend on Qt." >&2
    exit 1
fi
expect 'Inf born in sqrt' backstep diagnose example:nan_in_backward
expect '^root' backstep run example:newton --device vulkan
expect 'install the package backstep-gui' env PATH="$usr/bin" backstep render example:newton --out graph.svg
expect 'checkpoint\\-every' zcat "$usr/share/man/man1/backstep.1.gz"
expect '^--per-iteration$' completions backstep grad --per

echo "backstep-gui"
dpkg-deb --extract backstep-gui_*.deb "${usr%/usr}"
for needed in 'backstep \(=' fonts-inter libqt6svg6 libqt6widgets6 qt6-qpa-plugins; do
    expect "$needed" dpkg-deb --field backstep-gui_*.deb Depends
done
expect '^Inst backstep-gui' apt-get install --simulate --reinstall --no-install-recommends "$scratch"/*.deb
expect '\\-\\-theme' zcat "$usr/share/man/man1/backstep-gui.1.gz"
desktop-file-validate "$usr/share/applications/backstep.desktop"
XDG_DATA_DIRS=$usr/share update-mime-database "$usr/share/mime"
expect 'x-backstep-project:\*\.backstep' cat "$usr/share/mime/globs2"
# The licence of the metadata is the publisher's to give, so a copy gets one.
sed '/<metadata_license>/d; s|<project_license>|<metadata_license>CC0-1.0</metadata_license>&|' \
    "$usr"/share/metainfo/*.xml >"$(basename "$usr"/share/metainfo/*.xml)"
appstreamcli validate --no-net ./*.metainfo.xml

echo "The manual"
"$source/docs/check_commands.py" "$usr/bin"

#!/bin/bash
# Packs backstep, the tests that use Vulkan and the benchmarks into an archive that runs on another Linux machine.
set -euo pipefail

if [[ $# -lt 1 || $# -gt 2 || ! -f $1/CMakeCache.txt ]]; then
    echo "Usage: packaging/bundle-gpu-check.sh BUILD_FOLDER [ARCHIVE]" >&2
    echo "BUILD_FOLDER is a configured build, such as build/release. ARCHIVE is by default in it." >&2
    exit 2
fi

name=backstep-gpu-check
source=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(cd "$1" && pwd)
archive=${2:-$build/$name.tar.xz}
programs=(backstep test_devices test_ops test_engine test_formats)
largest_bytes=60000000

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
bundle=$scratch/$name

# Replaces a string in a program by one that is padded with slashes to the same length.
relocate() {
    FROM=$2 TO=$3 END=${4:-} perl -0777 -pi -e '
        $padding = "/" x (length($ENV{FROM}) - length($ENV{TO}));
        s/\Q$ENV{FROM}$ENV{END}\E/$ENV{TO}$padding$ENV{END}/g' "$1"
}

# Programs find their data and their loader from the bundle's root, where run.sh starts them.
add_program() {
    local program=$bundle/bin/$1
    strip -o "$program" "$build/bin/$1"
    add_libraries_of "$program"
    relocate "$program" "$build" . /cache
    relocate "$program" "$source" . /tests
    relocate "$program" "$(dirname "$loader")" run "/$(basename "$loader")"
}

# The folder says when run.sh uses the bundled copy of a library.
add_libraries_of() {
    local library folder
    for library in $(ldd "$1" | awk '$2 == "=>" { print $3 }'); do
        case ${library##*/} in
        libc.so.* | libm.so.* | libdl.so.* | libpthread.so.* | librt.so.* | libresolv.so.*) folder=glibc ;;
        libstdc++.so.* | libgcc_s.so.*) folder=cxx ;;
        libQt* | libicu* | libproto* | libonnx* | libfmt* | libfftw* | libhwy*) folder=own ;;
        *) folder=common ;;
        esac
        cp "$library" "$bundle/lib/$folder/"
    done
}

# Drivers load libraries of glibc that Backstep does not, and all must be of one version.
add_glibc() {
    local folder library
    folder=$(dirname "$(realpath "$loader")")
    cp "$loader" "$bundle/lib/glibc/"
    for library in libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1; do
        cp "$folder/$library" "$bundle/lib/glibc/"
    done
    getconf GNU_LIBC_VERSION >"$bundle/lib/glibc.txt"
    echo "$loader" >"$bundle/lib/loader.txt"
}

add_validation_layer() {
    local layer
    layer=$(/sbin/ldconfig -p | awk '$1 == "libVkLayer_khronos_validation.so" { print $NF }')
    cp "$layer" "$bundle/lib/own/"
    add_libraries_of "$layer"
    cp /usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json "$bundle/layers/"
}

cmake --build "$build" --target "${programs[@]}"
loader=$(readelf --program-headers "$build/bin/backstep" | sed -n 's/.*interpreter: \(.*\)]/\1/p')
mkdir -p "$bundle"/{bin,layers,tests,lib/{glibc,cxx,own,common}}
for program in "${programs[@]}"; do
    add_program "$program"
done
add_glibc
add_validation_layer
cp -r "$source/tests/data" "$source/tests/bench" "$bundle/tests/"
cp "$source/packaging/gpu-check/run.sh" "$source/LICENSE" "$bundle/"

XZ_OPT=-2 tar --create --xz --file "$archive" --directory "$scratch" --exclude __pycache__ "$name"
bytes=$(stat --format %s "$archive")
echo "$archive ($((bytes / 1000000)) MB). On the other machine, unpack it and start $name/run.sh"
if ((bytes > largest_bytes)); then
    echo "That is more than $((largest_bytes / 1000000)) MB." >&2
    exit 1
fi

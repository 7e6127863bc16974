#!/bin/bash
# Installs those of the Debian packages listed in FILE that are missing: install-packages.sh FILE
set -euo pipefail

mapfile -t packages < <(sed -E 's/[[:space:]]*(#.*)?$//; /^$/d' "$1")
if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. Going on in the hope that it has the equivalents of: ${packages[*]}" >&2
    exit 0
fi

missing=()
for package in "${packages[@]}"; do
    # shellcheck disable=SC2016 # The variable is dpkg's.
    status=$(dpkg-query --show --showformat='${db:Status-Abbrev}' "$package" 2>/dev/null || true)
    [[ $status == *[ih]"i "* ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
        echo "There is no sudo here. Run this as root, then try again: apt-get install ${missing[*]}" >&2
        exit 2
    fi
    as_root=(sudo)
fi
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"

#!/usr/bin/env bash
# Unpacks packages of any architecture from this machine's apt sources, with all that they depend
# on, into a folder. It installs nothing, and needs no root.
#
# Usage: debian.sh FOLDER x86_64|aarch64 PACKAGE...
set -euo pipefail
(($# >= 3)) || { echo "usage: debian.sh FOLDER x86_64|aarch64 PACKAGE..." >&2; exit 2; }
folder=$1
architecture=${2/x86_64/amd64}
architecture=${architecture/aarch64/arm64}
shift 2

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/archives/partial" "$folder"
touch "$state/status"
apt=(
    apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
    -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true
)
# A source that has nothing for this architecture fails, and the next step tells whether it matters.
"${apt[@]}" update || true
"${apt[@]}" install --yes --download-only --no-install-recommends "$@"
for package in "$state"/archives/*.deb; do
    dpkg-deb --extract "$package" "$folder"
done

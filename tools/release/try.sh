#!/usr/bin/env bash
# Tries the files that build.sh has made, outside the checkout: the program, the C libraries and the
# wheel, on a real import and recall. They run in an emulator, with Debian's own libraries and Python.
# For aarch64 that is a Raspberry Pi 4 with pages of 4 KiB, and a Pi 5 with pages of 16 KiB.
#
# Usage: try.sh aarch64|x86_64 PHOTOS
#
# PHOTOS is a folder of JPEG files. It needs qemu-user, CMake, and g++ for that architecture.
set -euo pipefail
(($# == 2)) || { echo "usage: try.sh aarch64|x86_64 PHOTOS" >&2; exit 2; }
arch=$1
photos=$(realpath "$2")
cd "$(dirname "$0")/../.."
files=$(realpath "${CARGO_TARGET_DIR:-target}/release-files")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

tools/release/debian.sh "$work/system" "$arch" libssl3 libstdc++6 python3
# The emulator would follow an absolute link out of that folder.
find "$work/system" -lname '/*' -exec bash -c 'ln -sfnr "$0$(readlink "$1")" "$1"' "$work/system" {} \;
cp -r tools/c/examples "$work"
cd "$work"
export XDG_CACHE_HOME=$work/cache # A push keeps its ledger there.
tar --extract --file "$files"/dormouse-*-"$arch"-linux.tar.gz --one-top-level=prefix --strip-components=1

python=$(realpath system/usr/bin/python3)
python3 -m pip install --quiet --target site --only-binary :all: --python-version "${python##*python}" \
    --platform "manylinux_2_28_$arch" --platform "manylinux2014_$arch" "$files"/dormouse_db-*_"$arch".whl
CC=$arch-linux-gnu-gcc CXX=$arch-linux-gnu-g++ cmake -S examples -B build -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build build

try_on() (
    echo "=== $1, with pages of $2 bytes"
    run=("qemu-$arch" -cpu "$1" -p "$2" -L "$work/system")
    dormouse=("${run[@]}" "$work/prefix/bin/dormouse")
    mkdir "$1" && cd "$1"

    "${dormouse[@]}" import photos.mem "$photos"
    photo=$(find "$photos" -iname '*.jp*g' | sort | tail -1)
    "${dormouse[@]}" recall photos.mem --file "$photo" -k 1 --json | grep -F "${photo##*/}"
    "${dormouse[@]}" sleep photos.mem
    "${dormouse[@]}" sync push photos.mem "file://$PWD/fleet"
    "${dormouse[@]}" verify photos.mem

    "${run[@]}" ../build/first first.mem | grep kitchen
    "${run[@]}" ../build/robot robot.mem | grep '"memories":40,'

    PYTHONPATH=$work/site "${run[@]}" "$python" - "$2" <<'PYTHON'
import mmap, sys
import dormouse

assert mmap.PAGESIZE == int(sys.argv[1])
store = dormouse.open("robot.mem")
new = store.remember({"ranges": [9, 9, 9, 9]})
assert store.recall("ranges", [9, 9, 9, 8])[0].id == new
assert store.details(store.recall("ranges", [1, 3, 5, 3])[0].id).pinned
PYTHON
)

if [[ $arch == aarch64 ]]; then
    try_on cortex-a72 4096
    try_on cortex-a76 16384
else
    try_on Nehalem 4096 # It has no AVX.
fi
echo "The files for $arch work"

#!/usr/bin/env bash
# Installs the C library, and builds its examples and tests outside the checkout, under the
# sanitizers. Rust's code is not instrumented, but its allocations and its copies are watched.
set -euo pipefail
source .ci/built.sh
[[ -x target/ci/c/venv/bin/cmake ]] || bash .ci/setup/c.sh
PATH=$PWD/target/ci/c/venv/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
flags='-g -Wall -Wextra -Wpedantic -Werror -fsanitize=address,undefined -fno-sanitize-recover=all'

DORMOUSE_BUILT=$built tools/c/install.sh "$work/installed"
cp -r tools/c/examples tools/c/tests "$work"
# shellcheck disable=SC2016 # The backticks are Markdown's.
sed -n '/^```cpp$/,/^```$/{/^```/!p}' docs/c.md >"$work/manual.cpp"
cd "$work"
mv installed moved

echo "The examples, with CMake"
CFLAGS=$flags CXXFLAGS=$flags cmake -S examples -B build -DCMAKE_PREFIX_PATH="$work/moved" -DCMAKE_CXX_STANDARD=11
cmake --build build
build/first first.mem | grep '"room":"kitchen"'
if readelf --dynamic build/first | grep libdormouse; then exit 1; fi
build/robot life.mem | grep '"memories":40,"dreams":1,"steps":80'
"$built/dormouse" list life.mem --where "pinned and tags has 'dock'" --json | grep '"place":\[2.0,0.0\]'
"$built/dormouse" verify life.mem

echo "The tests and the manual's example, with pkg-config"
read -ra options <<<"$flags $(PKG_CONFIG_PATH=$work/moved/lib/pkgconfig pkg-config --cflags --libs dormouse)"
cc -std=c99 tests/api.c "${options[@]}" -o api
c++ -std=c++17 -pthread tests/wrapper.cpp "${options[@]}" -o wrapper
c++ -std=c++17 manual.cpp "${options[@]}" -o manual
export LD_LIBRARY_PATH=$work/moved/lib
./api
./wrapper
"$built/dormouse" stats global --json | grep '"memories":1,'
./manual | grep kitchen

#!/usr/bin/env bash
# Builds the C library, and installs it with its headers and its files for pkg-config and CMake.
# None of them names PREFIX, so the folder can be moved or copied to another machine.
#
# Usage: install.sh PREFIX
#
# DORMOUSE_BUILT names a folder of libraries that Cargo has built already, to install instead.
set -euo pipefail
[[ $# == 1 && $1 == [^-]* ]] || { echo "usage: install.sh PREFIX" >&2; exit 2; }
prefix=$1
here=$(dirname "$(realpath "$0")")
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$here/../../Cargo.toml")
soname=libdormouse.so.${version%.*}

built=${DORMOUSE_BUILT:-}
if [[ -z $built ]]; then
    target=${CARGO_TARGET_DIR:-$here/../../target}
    # Cargo optimises across crates only if it is not also asked for a Rust library.
    CARGO_PROFILE_RELEASE_LTO=thin cargo rustc --release --locked --manifest-path "$here/Cargo.toml" --target-dir "$target" \
        --lib --crate-type cdylib,staticlib
    built=$target/release
fi

install -Dm644 -t "$prefix/include" "$here"/include/dormouse.{h,hpp}
install -Dm644 "$built/libdormouse_c.a" "$prefix/lib/libdormouse.a"
install -Dm755 "$built/libdormouse_c.so" "$prefix/lib/libdormouse.so.$version"
ln -sf "libdormouse.so.$version" "$prefix/lib/$soname"
ln -sf "$soname" "$prefix/lib/libdormouse.so"

install_template() {
    sed "s/@VERSION@/$version/; s/@SERIES@/${version%.*}/; s/@SONAME@/$soname/" "$here/package/$1.in" |
        install -Dm644 /dev/stdin "$prefix/lib/$2/$1"
}
install_template dormouse.pc pkgconfig
install_template dormouse-config.cmake cmake/dormouse
install_template dormouse-config-version.cmake cmake/dormouse
echo "Installed the C library of Dormouse $version in $prefix" >&2

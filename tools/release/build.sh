#!/usr/bin/env bash
# Builds what a release publishes, into target/release-files:
#
#   dormouse-VERSION-ARCH-linux.tar.gz    the program with all features, and the C libraries
#   dormouse_db-VERSION-...-ARCH.whl      the Python package
#   SHA256SUMS
#
# Usage: build.sh [aarch64] [x86_64]      (default: both)
#
# Run it on Debian 12 or Ubuntu 22.04 or later, with rustup, python3-venv, binutils and nasm. Zig is
# the C compiler and the linker, because it can link against an older glibc than this machine's.
set -euo pipefail
cd "$(dirname "$0")/../.."
die() { echo "build.sh: $*" >&2; exit 1; }

glibc=2.28
version=$(cargo pkgid --package dormouse | sed 's/.*[#@]//')
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR CARGO_PROFILE_RELEASE_STRIP=true CARGO_PROFILE_RELEASE_LTO=thin
work=$CARGO_TARGET_DIR/release-work
out=$CARGO_TARGET_DIR/release-files

# The program uses the robot's own OpenSSL, and so gets its security updates and its certificates.
# To link it, the build needs that architecture's headers and libraries.
use_openssl() {
    local root=$work/openssl-$arch
    if [[ ! -e $root/ready ]]; then
        tools/release/debian.sh "$root" "$arch" libssl-dev
        cp "$root/usr/include/$arch-linux-gnu/openssl/"* "$root/usr/include/openssl"
        touch "$root/ready"
    fi
    export OPENSSL_INCLUDE_DIR=$root/usr/include OPENSSL_LIB_DIR=$root/usr/lib/$arch-linux-gnu
}

build_archive() {
    local name=dormouse-$version-$arch-linux built=$CARGO_TARGET_DIR/$target/release
    local options=(--release --locked --target "$target.$glibc") prefix=$work/$name
    use_openssl
    cargo-zigbuild rustc "${options[@]}" --package dormouse-c --lib --crate-type cdylib,staticlib
    # The OpenSSL that is linked here needs a later glibc, but it is not the one that will run.
    cargo-zigbuild rustc "${options[@]}" --package dormouse-cli --bin dormouse --all-features \
        -- -C link-arg=-Wl,--allow-shlib-undefined

    rm -rf "$prefix"
    install -D "$built/dormouse" "$prefix/bin/dormouse"
    DORMOUSE_BUILT=$built tools/c/install.sh "$prefix"
    install -Dm644 -t "$prefix/share/doc/dormouse" README.md CHANGELOG.md LICENSE-*
    tools/release/portable.sh "$glibc" "$prefix/bin/dormouse" "$prefix/lib/libdormouse.so"
    tar --create --gzip --file "$out/$name.tar.gz" --directory "$work" \
        --sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX "$name"
}

build_wheel() {
    local unpacked=$work/wheel-$arch
    maturin build --release --locked --manifest-path tools/python/Cargo.toml --out "$out" \
        --zig --target "$target" --compatibility "manylinux_${glibc/./_}"
    rm -rf "$unpacked"
    python -m zipfile --extract "$out/dormouse_db-$version-"*"_$arch.whl" "$unpacked"
    tools/release/portable.sh "$glibc" "$unpacked"/dormouse/*.so
}

(($#)) || set -- aarch64 x86_64
for arch; do
    [[ $arch == aarch64 || $arch == x86_64 ]] || die "$arch is neither aarch64 nor x86_64"
    # Without it the build succeeds, and decodes JPEG with no vector instructions.
    [[ $arch != x86_64 ]] || command -v nasm >/dev/null || die "x86_64 needs nasm"
done

rm -rf "$out"
mkdir -p "$work" "$out"
python3 -m venv "$work/venv"
export PATH=$work/venv/bin:$PATH
pip install --quiet --requirement tools/release/requirements.txt

for arch; do
    target=$arch-unknown-linux-gnu
    [[ -d $(rustc --print target-libdir --target "$target") ]] || rustup target add "$target"
    build_archive
    build_wheel
done

cd "$out"
sha256sum dormouse* | tee SHA256SUMS

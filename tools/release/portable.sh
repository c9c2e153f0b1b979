#!/usr/bin/env bash
# Checks that programs and shared libraries would load on the systems that a release is for.
#
# Usage: portable.sh GLIBC_VERSION FILE...
set -euo pipefail
export LC_ALL=C
glibc=$1
shift
die() { echo "portable.sh: $file $*" >&2; exit 1; }

for file; do
    libraries=$(readelf --dynamic "$file" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p')
    for library in $libraries; do
        [[ $library =~ ^(ld-linux-.*|lib(c|m|dl|rt|util|pthread|gcc_s)\.so\.[0-9]|lib(ssl|crypto)\.so\.3)$ ]] ||
            die "needs $library, which a robot may lack"
    done

    versions=$(readelf --version-info "$file" | sed -n 's/.*Name: \([A-Za-z0-9_.]*\).*/\1/p' | sort -uV)
    for version in $versions; do
        case $version in
        GLIBC_*) printf '%s\n' "$version" "GLIBC_$glibc" | sort -CV || die "needs $version, which is after $glibc" ;;
        # Ubuntu 22.04 has OpenSSL 3.0.2.
        OPENSSL_*) [[ $version == OPENSSL_3.0.0 ]] || die "needs $version, which is after 3.0.0" ;;
        esac
    done

    # The kernel of a Raspberry Pi 5 has pages of 16 KiB, and cannot map what is aligned to less.
    if [[ $(readelf --file-header "$file") == *AArch64* ]]; then
        for alignment in $(readelf --segments --wide "$file" | awk '$1 == "LOAD" { print $NF }'); do
            ((alignment >= 16384)) || die "has a segment that is aligned to $((alignment)) bytes"
        done
    fi
    echo "$file needs $(grep ^GLIBC_ <<<"$versions" | tail -1), and ${libraries//$'\n'/ }"
done

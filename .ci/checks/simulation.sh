#!/usr/bin/env bash
# Simulated crashes on more seeds, the crash-test example, and real disks that are read-only or full.
set -euo pipefail
source .ci/built.sh

DORMOUSE_SEED=1000 DORMOUSE_SECONDS=10 cargo test --workspace --test durability -- --nocapture crashes::a_ crashes::random forged
"$built/examples/crash_test"

if unshare --mount true; then
    unshare --mount sh -c 'mount --bind -o ro fixtures fixtures && cargo test --workspace --test durability the_stored_example'
else
    echo "!!! SKIPPED: no read-only mount was tested, because this machine cannot make one !!!" >&2
fi

work=$(mktemp -d)
trap '! mountpoint -q "$work/disk" || umount "$work/disk"; rm -rf "$work"' EXIT
mkdir "$work/disk"
mount_tmpfs() { mount -t tmpfs -o size=6m tmpfs "$work/disk"; }
mount_ext4() {
    truncate -s 12M "$work/image" && mkfs.ext4 -qF -b4096 -m0 -N512 "$work/image" &&
        mount -o loop "$work/image" "$work/disk"
}
for kind in tmpfs ext4; do
    if "mount_$kind"; then
        DORMOUSE_SMALL_DISK=$work/disk cargo test --workspace --test durability -- --test-threads 1 full_disk
        umount "$work/disk"
    else
        echo "!!! SKIPPED: no full $kind was tested, because this machine cannot mount one !!!" >&2
    fi
done

#!/usr/bin/env bash
# Runs the Linux back end against a real kernel: Debian 12's, in QEMU, with simulated GPIO.
#
# Usage: robot/kernel/run.sh [BINARY]     (default: builds target/debug/dormouse)
#
# With VIEW_PORT=N it checks nothing, but lets the robot live until it is stopped, and forwards its
# page to 127.0.0.1:N. The page's browser tests use that.
#
# Needs Debian 12 on x86-64, with gcc, make and package lists. It installs nothing: about 250 MB of
# packages are unpacked into target/kernel.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
work=$here/../../target/kernel
binary=$(realpath -m "${1:-$here/../../target/debug/dormouse}")
(($#)) || cargo build --manifest-path "$here/../../tools/cli/Cargo.toml"
mkdir -p "$work" && cd "$work"
root=$PWD/root

if [[ ! -e unpacked ]]; then
    image=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2; exit }')
    headers=${image/image/headers}
    # QEMU, and those of its libraries that this computer lacks.
    mapfile -t qemu < <(apt-get -s --no-install-recommends install qemu-system-x86 | awk '/^Inst/ { print $2 }')
    apt-get -q download "$image" "$headers" "${headers%amd64}common" linux-kbuild-6.1 \
        linux-source-6.1 busybox-static qemu-system-x86 qemu-system-data seabios "${qemu[@]}"
    for package in *.deb; do dpkg -x "$package" root; done
    mkdir -p modules
    # Debian builds neither gpio-sim nor the simulated interrupts that it needs.
    tar -xf root/usr/src/linux-source-6.1.tar.xz -C modules --occurrence --transform 's|.*/||' \
        linux-source-6.1/{drivers/gpio/{gpio-sim.c,gpiolib.h},kernel/irq/irq_sim.c}
    sed -i 's/handle_simple_irq(irq_to_desc(irqnum))/generic_handle_irq(irqnum)/
            $a #include <linux/module.h>\nMODULE_LICENSE("GPL");' modules/irq_sim.c
    sed -i "s|/usr/src|$root/usr/src|g" root/usr/src/linux-headers-*-amd64/Makefile
    touch unpacked
fi
cp -u "$here/parts.c" modules
echo 'obj-m := irq_sim.o gpio-sim.o parts.o' >modules/Kbuild
make -s -C "$root"/usr/src/linux-headers-*-amd64 M="$PWD/modules" CONFIG_DEBUG_INFO_BTF_MODULES= modules

rm -rf guest && mkdir -p guest/{bin,dev,proc,sys,modules}
cp "$here/init" guest
cp root/bin/busybox guest/bin
cp "$binary" guest/bin/dormouse
ldd "$binary" | grep -o '/[^ ]*' | xargs cp --parents -L -t guest
find modules root/lib/modules \( -path 'modules/*.ko' -o -name configfs.ko -o -name i2c-dev.ko \
    -o -name e1000.ko \) -exec cp -t guest/modules {} +
(cd guest && find . | "$root/bin/busybox" cpio -o -H newc) >initrd

network=()
[[ -z ${VIEW_PORT:-} ]] || network=(-nic "user,model=e1000,restrict=on,hostfwd=tcp:127.0.0.1:$VIEW_PORT-:7879")
LD_LIBRARY_PATH=$root/usr/lib/x86_64-linux-gnu:$root/lib/x86_64-linux-gnu \
    QEMU_MODULE_DIR=$root/usr/lib/x86_64-linux-gnu/qemu \
    timeout --foreground 600 root/usr/bin/qemu-system-x86_64 -L root/usr/share/qemu -L root/usr/share/seabios \
    -m 512 -nodefaults -display none -serial stdio -no-reboot -kernel root/boot/vmlinuz-* -initrd initrd \
    "${network[@]}" -append "console=ttyS0 quiet panic=-1 ${VIEW_PORT:+view=1}" </dev/null | tee log
grep -q 'all done' log && ! grep -q FAILED log

#!/usr/bin/env bash
# The kernels, the storage and the drivers, on an emulated Raspberry Pi 4 and 5.
set -euo pipefail

# Less optimisation, since building takes far longer than these tests.
export CARGO_PROFILE_DEV_OPT_LEVEL=1
tests=(tools/aarch64.sh test --locked -p dormouse -p dormouse-brain -p dormouse-robot --lib --test durability --test robot --)
QEMU_CPU=cortex-a72 "${tests[@]}" kernel:: index::codes:: index::tests::edges::every_live format:: crashes::random drivers:: safety::
QEMU_CPU=cortex-a76 "${tests[@]}" kernel:: format::

#!/usr/bin/env bash
# A few power cuts under the real binary, on ext4. They need root, loop devices and FUSE.
set -euo pipefail
source .ci/built.sh

status=0
DORMOUSE=$built/dormouse tools/powercut/cut.sh dormouse 32 --seconds 0:1 || status=$?
if [ $status = 77 ]; then
    echo "!!! SKIPPED: NO REAL POWER CUT WAS TESTED, because this machine cannot make one !!!" >&2
    exit 0
fi
[ $status = 0 ] || exit $status
# The tester must still catch programs that are not durable.
tools/powercut/selftest.sh

#!/usr/bin/env bash
# The full-size brain's peak of RAM, and real power cuts while a brain learns and saves.
# Usage: brain.sh [CUTS]
set -euo pipefail
source .ci/built.sh
examples=$built/examples

peak=$("$examples/speed" life 60 | awk '$1 == "peak_mb" { print $2 }')
echo "peak RAM: $peak MB"
awk -v peak="$peak" 'BEGIN { exit !(peak > 0 && peak <= 200) }'

export SURVIVE=$examples/survive
status=0
# shellcheck disable=SC2016 # The tester sets these variables.
tools/powercut/powercut.py --cuts "${1:-15}" --chain 3 --seconds 0.05:1.5 \
    --run '"$SURVIVE" live $DIR/robot.mem' \
    --check '"$SURVIVE" check $DIR/robot.mem $ACKS' || status=$?
if ((status == 77)); then
    echo "skipped: this machine cannot cut the power of a loop device"
    exit 0
fi
exit "$status"

#!/usr/bin/env bash
# The package lists from which robot/kernel/run.sh takes a kernel and QEMU.
set -euo pipefail
apt-cache show linux-image-amd64 >/dev/null 2>&1 || apt-get update -qq

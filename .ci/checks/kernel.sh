#!/usr/bin/env bash
# The robot's Linux back end against a real kernel, and that its motors stop when it is killed.
set -euo pipefail
source .ci/built.sh
robot/kernel/run.sh "$built/dormouse"

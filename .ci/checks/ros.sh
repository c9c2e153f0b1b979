#!/usr/bin/env bash
# Checks `dormouse record` against rclpy and Cyclone DDS. Their discovery multicasts, so the tests run
# in a network namespace with only a loopback, and refuse to run in any other.
set -euo pipefail
source .ci/built.sh
venv=target/ci/ros/venv
[[ -x $venv/bin/pytest ]] || bash .ci/setup/ros.sh
DORMOUSE=$built/dormouse tools/bench/ros/isolated.sh \
    "$venv/bin/pytest" --quiet -rs -p no:cacheprovider -W ignore::DeprecationWarning tools/bench/ros

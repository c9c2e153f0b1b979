#!/usr/bin/env bash
# Installs rclpy over Fast DDS, Cyclone DDS, and the tools that isolate them.
set -euo pipefail
venv=target/ci/ros/venv
[[ -d $venv ]] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --no-compile --requirement tools/bench/ros/requirements.txt
if ! command -v ip ss >/dev/null; then
    flock /tmp/dormouse-apt.lock apt-get update -qq
    flock /tmp/dormouse-apt.lock apt-get install -qq --no-install-recommends iproute2 >/dev/null
fi

#!/usr/bin/env bash
# Installs the CMake that Ubuntu 22.04 has, for the C library's check.
set -euo pipefail
python3 -m venv target/ci/c/venv
target/ci/c/venv/bin/pip install --quiet cmake==3.22.6

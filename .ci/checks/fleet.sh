#!/usr/bin/env bash
# `sync` against SeaweedFS and PostgreSQL on loopback, and the queries of docs/fleet.md.
# Usage: fleet.sh [PYTEST OPTIONS]
set -euo pipefail
source .ci/built.sh
cargo test --locked --quiet --all-features -p dormouse-cli -p dormouse-fleet --lib
home=$PWD/target/ci/fleet
DORMOUSE=$built/dormouse FLEET_SERVERS=$home/servers PYTHONDONTWRITEBYTECODE=1 \
    "$home/venv/bin/pytest" --quiet -p no:cacheprovider tools/fleet/tests/servers "$@"

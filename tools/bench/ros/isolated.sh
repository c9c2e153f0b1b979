#!/usr/bin/env bash
# Runs a command in a new network namespace that has only a loopback, or fails.
set -euo pipefail
as_root=()
((EUID == 0)) || as_root=(--map-root-user)
exec unshare --net "${as_root[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"

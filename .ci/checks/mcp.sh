#!/usr/bin/env bash
# Checks `dormouse mcp` with the official Python client, and `recall --text` beside it.
set -euo pipefail
source .ci/built.sh
venv=target/ci/mcp/venv
[[ -x $venv/bin/pytest ]] || bash .ci/setup/mcp.sh
DORMOUSE=$built/dormouse "$venv/bin/pytest" --quiet -p no:cacheprovider tools/mcp/client

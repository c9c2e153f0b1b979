#!/usr/bin/env bash
# Installs the official Python client of the Model Context Protocol.
set -euo pipefail
venv=target/ci/mcp/venv
[[ -d $venv ]] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --requirement tools/mcp/client/requirements.txt

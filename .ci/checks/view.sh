#!/usr/bin/env bash
# Checks the page's types and format, and then uses it in Chromium and Firefox.
set -euo pipefail
source .ci/built.sh
tools=$PWD/target/ci/view
cd tools/view
"$tools/node_modules/.bin/tsc"
"$tools/node_modules/.bin/prettier" --check page
DORMOUSE=$built/dormouse "$tools/venv/bin/pytest" --quiet -p no:cacheprovider browser

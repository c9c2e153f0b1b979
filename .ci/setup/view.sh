#!/usr/bin/env bash
# Installs Debian's Chromium and Firefox, their drivers, and the page's type checker and formatter.
set -euo pipefail
tools=target/ci/view
if ! command -v chromium >/dev/null || ! command -v firefox-esr >/dev/null; then
    flock /tmp/dormouse-apt.lock apt-get update -qq
    flock /tmp/dormouse-apt.lock apt-get install -qq --no-install-recommends chromium firefox-esr >/dev/null
fi
[[ -d $tools/venv ]] || python3 -m venv "$tools/venv"
"$tools/venv/bin/pip" install --quiet -r tools/view/browser/requirements.txt
npm install --silent --no-audit --no-fund --prefix "$tools" typescript@7.1.2 prettier@3.6.2

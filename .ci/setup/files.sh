#!/usr/bin/env bash
# Installs other readers and writers of MCAP, pictures, sounds and tables, and Foxglove's parser.
set -euo pipefail
venv=target/ci/files/venv
[[ -d $venv ]] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet mcap==1.6.0 numpy==2.4.6 pandas==3.1.2 pillow==13.0.0 \
    pyarrow==27.0.0 rosbags==0.11.9 soundfile==0.14.0
npm install --silent --no-audit --no-fund --no-package-lock --ignore-scripts --prefix target/ci/files \
    @foxglove/studio-base@1.48.0 @mcap/core@2.2.2 @mcap/nodejs@1.0.2 @mcap/support@1.1.0 @protobufjs/base64@1.1.2

#!/usr/bin/env bash
# Holds tiny models and the real ones to the vectors of `transformers`. The test says loudly if
# SigLIP could not be downloaded.
set -euo pipefail
export HF_HUB_CACHE=$PWD/target/ci/files/hub
# With the packages of fleet.sh, so that the two checks share one build of the dependencies.
cargo test --locked --quiet --all-features -p dormouse-cli -p dormouse-fleet -p dormouse-encoders \
    --test models -- --include-ignored --nocapture

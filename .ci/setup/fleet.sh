#!/usr/bin/env bash
# SeaweedFS, PostgreSQL with pgvector, and the readers of Parquet.
set -euo pipefail
home=$PWD/target/ci/fleet
[[ -x $home/servers/bin/weed ]] ||
    micromamba create --quiet --yes --prefix "$home/servers" --channel conda-forge \
        seaweedfs=4.18 postgresql=18 pgvector=0.8.1
python3 -m venv "$home/venv"
# That Polars is from before Parquet's total order of floats.
"$home/venv/bin/pip" install --quiet duckdb==2.0.1 numpy==2.4.6 polars==1.41.2 pyarrow==27.0.0 pytest==9.2.0

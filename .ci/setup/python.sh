#!/usr/bin/env bash
# Installs what the Python package's check needs. PyTorch comes from conda-forge, whose build for
# the CPU is a tenth the size of pip's. Its Python is not the one that builds the wheel.
set -euo pipefail
home=$(realpath -m target/ci/python)
model=sentence-transformers/all-MiniLM-L6-v2

python3 -m venv "$home/build"
"$home/build/bin/pip" install --quiet maturin==1.17.3
[[ -x $home/test/bin/pip ]] || micromamba create --quiet --yes --prefix "$home/test" --channel conda-forge \
    python=3.12 pytorch-cpu=2.13.0 'libblas=*=*openblas' sentence-transformers=5.3.0 pip
"$home/test/bin/pip" install --quiet gymnasium==1.4.0 mypy==2.5.0 pandas==3.1.2 polars==2.2.0 pyarrow==27.0.0 pytest==9.2.0 stable-baselines3==2.9.2
"$home/test/bin/python" -c "from sentence_transformers import SentenceTransformer; SentenceTransformer('$model')"

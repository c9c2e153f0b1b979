#!/usr/bin/env bash
# Builds the Python package each way that users do, and tests it as installed, outside the checkout.
set -euo pipefail
root=$PWD home=$PWD/target/ci/python package=$PWD/tools/python
[[ -x $home/test/bin/pytest ]] || bash .ci/setup/python.sh
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$home/target CARGO_PROFILE_DEV_DEBUG=0

cd "$package"
cargo fmt --check
cargo clippy --locked --quiet -- -D warnings
# The wheel is built from the sdist, which shows that to be whole.
"$home/build/bin/maturin" build --release --locked --quiet --sdist --out "$scratch/dist"

cd "$scratch"
"$home/test/bin/pip" install --quiet --force-reinstall --no-deps dist/dormouse_db-*-abi3-*.whl
"$home/test/bin/python" -m mypy.stubtest dormouse._native
# A test that is skipped for want of a package would otherwise pass.
"$home/test/bin/python" -c 'import gymnasium, pandas, polars, pyarrow, sklearn, stable_baselines3, torch, importlib.util as it; assert it.find_spec("sentence_transformers")'
"$home/test/bin/pytest" --quiet -p no:cacheprovider "$package/tests" &
tests=$!

python3 -m venv fresh
# Unoptimised, since the wheel above has shown the rest.
MATURIN_PEP517_ARGS='--profile dev' fresh/bin/pip install --quiet "git+file://$root#subdirectory=tools/python" pytest==9.2.0
fresh/bin/pytest --quiet -p no:cacheprovider "$package/tests" -k manual
wait "$tests"

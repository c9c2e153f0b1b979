#!/usr/bin/env bash
# Installs Dormouse each way that Cargo offers, outside the checkout, and does the main job with it.
set -euo pipefail
root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Unoptimised, and with the dependencies that are built already, since what is tested here is that
# nothing is missing.
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_PROFILE_DEV_DEBUG=0

echo "Lock files name only crates.io, and no crate needs a later Rust than is stated"
if git grep -h '^source = ' -- '*Cargo.lock' | grep -vF 'github.com/rust-lang/crates.io-index"'; then
    exit 1
fi
cargo metadata --locked --all-features --format-version 1 --filter-platform host-tuple | python3 -c '
import json, sys
needs = {it["name"]: [*map(int, (it["rust_version"] or "1.0").split(".")[:2])] for it in json.load(sys.stdin)["packages"]}
sys.exit({name: rust for name, rust in needs.items() if rust > needs["dormouse"]} or None)'

main_job() (
    dormouse=$scratch/$1/bin/dormouse
    cd "$scratch/$1"
    printf 'time,left,right\n1,0.9,0.1\n2,0.1,0.9\n3,0.5,0.5\n' >ranges.csv
    "$dormouse" import robot.mem ranges.csv
    "$dormouse" recall robot.mem --like 2 -k 1 --json | grep '"distance"'
    "$dormouse" sleep robot.mem --dreams 1 --json | grep '"dreams":1'
    "$dormouse" verify robot.mem
    "$dormouse" run life.mem --sim --ticks 20 --json | grep '"ticks":20,'
    "$dormouse" completions bash | grep -c recall
    "$dormouse" man | grep -c '^\.TH'
)

cd "$scratch"
echo "From git, with the default features"
cargo install --quiet --debug --locked --git "file://$root" --root default dormouse-cli
main_job default
if default/bin/dormouse sync push default/robot.mem "file://$scratch/fleet" 2>refusal; then exit 1; fi
grep -w fleet refusal

echo "From git, with all features"
cargo install --quiet --debug --locked --git "file://$root" --root all --all-features dormouse-cli
main_job all
all/bin/dormouse sync push all/robot.mem "file://$scratch/fleet"
all/bin/dormouse sync pull pulled.mem "file://$scratch/fleet"
cmp <(all/bin/dormouse list all/robot.mem --json) <(all/bin/dormouse list pulled.mem --json)

echo "From the crates as they would be published"
rm -rf "$CARGO_TARGET_DIR/package"
cargo package --quiet --locked --no-verify --allow-dirty --manifest-path "$root/Cargo.toml" --workspace --exclude dormouse-bench --exclude dormouse-c
mkdir crates
patches=()
for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
    tar -xzf "$crate" -C crates
    folder=$(basename "$crate" .crate)
    ls "crates/$folder"/{README.md,LICENSE-MIT,LICENSE-APACHE} >/dev/null
    [[ $folder == dormouse-cli-* ]] || patches+=(--config "patch.crates-io.${folder%-*}.path='$scratch/crates/$folder'")
done
cargo install --quiet --debug --all-features --path crates/dormouse-cli-* --root packaged "${patches[@]}"
main_job packaged

echo "A new project on the engine alone, with no C compiler"
cargo new --quiet --vcs none alone
cd alone
cargo add --quiet --git "file://$root" dormouse
CARGO_TARGET_DIR=target
awk '/^```rust/ { on = 1; next } /^```/ && on { exit } on' "$root/README.md" >src/main.rs
CC=false CXX=false CARGO_PROFILE_RELEASE_STRIP=true cargo run --quiet --release | grep kitchen
crates=$(cargo tree --quiet --edges normal,build --prefix none | cut -d' ' -f1,2 | sort -u | wc -l)
bytes=$(stat -c %s "$CARGO_TARGET_DIR/release/alone")
echo "$crates crates, $bytes bytes"
((crates < 60 && bytes < 3000000))

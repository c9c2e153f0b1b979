#!/usr/bin/env bash
# Times a plain recall from Rust, and from C++ with each library. The programs take turns, and each
# figure is the median of their turns.
#
# Usage: run.sh STORE MODALITY
set -euo pipefail
(($# == 2)) || { echo "usage: run.sh STORE MODALITY" >&2; exit 2; }
here=$(dirname "$(realpath "$0")")
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-$here/../../../target}")
export CARGO_TARGET_DIR
work=$CARGO_TARGET_DIR/c-bench
turns=11

"$here/../install.sh" "$work"
cargo build --release --locked --manifest-path "$here/../Cargo.toml" --example recall
cp "$CARGO_TARGET_DIR/release/examples/recall" "$work/rust"
compile=(c++ -std=c++17 -O2 "-I$work/include" "$here/recall.cpp")
"${compile[@]}" "$work/lib/libdormouse.so" "-Wl,-rpath,$work/lib" -o "$work/shared"
"${compile[@]}" "$work/lib/libdormouse.a" -pthread -ldl -o "$work/static"

programs=(rust shared static)
for _ in $(seq $turns); do
    for program in "${programs[@]}"; do echo "$program $("$work/$program" "$@")"; done
done >"$work/times"
answers=$(cut -d' ' -f3 "$work/times" | sort -u)
[[ $answers =~ ^[0-9]+$ ]] || { echo "the programs did not all give the same hits" >&2; exit 1; }
for program in "${programs[@]}"; do
    grep "^$program " "$work/times" | sort -nk2 | sed -n "$((turns / 2 + 1))p"
done | awk 'NR == 1 { rust = $2 } { printf "%-7s %6.2f µs %+5.1f%%\n", $1, $2 / 1000, 100 * ($2 / rust - 1) }'

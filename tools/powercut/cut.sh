#!/usr/bin/env bash
# Usage: cut.sh dormouse|sled|redb|sqlite CUTS [OPTION...]
# Builds a subject and cuts the power under it. The options go to powercut.py. DORMOUSE names a
# binary that is built already.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
subject=$1 cuts=$2
shift 2
notes=$(mktemp -d)
trap 'rm -rf "$notes"' EXIT
export PHASES=$notes/phases
: >"$PHASES"

if [ "$subject" = dormouse ]; then
    [ -n "${DORMOUSE:-}" ] || cargo build --quiet --manifest-path "$here/../cli/Cargo.toml"
    export BINARY=${DORMOUSE:-${CARGO_TARGET_DIR:-$here/../../target}/debug/dormouse} HERE=$here
    # The interpreter itself, because a launcher's start would take up most cuts.
    PYTHON=$(python3 -c 'import sys; print(sys.executable)')
    export PYTHON
    program='"$PYTHON" -S "$HERE/robot.py"'
    commands=(--run "$program"' run "$BINARY"' --check "$program"' check "$BINARY"')
else
    cargo build --quiet --manifest-path "$here/peers/Cargo.toml" --target-dir "$here/peers/target"
    export BINARY=$here/peers/target/debug/powercut-peers
    program='"$BINARY" '$subject
    commands=(--setup "$program setup" --run "$program run" --check "$program check")
fi

status=0
"$here/powercut.py" "${commands[@]}" --cuts "$cuts" --chain 8 "$@" | tee "$notes/output" || status=$?
sort "$PHASES" | uniq -c | sed 's/$/: cuts passed in this phase/'
for verdict in 3:'lost an acknowledged write' 4:'tore a transaction' 5:'would not open'; do
    echo "$(grep -c -- "--check exited with ${verdict%%:*}$" "$notes/output") ${verdict#*:}"
done
exit $status

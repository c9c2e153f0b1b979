#!/usr/bin/env bash
# A whole simulated life must show learning, and the engine's example must learn from one burn.
set -euo pipefail
source .ci/built.sh
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

"$built/dormouse" run "$folder/life" --sim --ticks 30000 --seed 1 --json >"$folder/days"
python3 - "$folder/days" <<'END'
import json, sys
first, *_, last, whole = map(json.loads, open(sys.argv[1]))
print(first, last, whole, sep="\n")
assert (whole["ticks"], whole["sleeps"]) == (30000, 10)
# Looser than the documented figures, because another CPU's rounding gives another life.
assert 2 * last["collisions"] <= first["collisions"] and first["reward"] < 0 and last["reward"] > 150
END

for burns in 1 0; do
    "$built/examples/robot" "$folder/own" | grep "burns today: $burns"
done

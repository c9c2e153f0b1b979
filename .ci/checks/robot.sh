#!/usr/bin/env bash
# A whole simulated life must show learning, the experiments must hold on more seeds than the tests
# try, and the engine's example must learn from one burn.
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
assert all(whole["decided"][learner] > 0 for learner in ["reflex", "habit", "network"])
END

python3 - "$built/dormouse" <<'END'
import json, subprocess, sys
for seed in range(100, 120):
    def run(*words):
        return json.loads(subprocess.check_output([sys.argv[1], "experiment", *words, "--json", f"--seed={seed}"]))
    maze, shares = run("maze", "--generate=41"), run("teach")["bad_share"]
    chances = run("collide", "--events=200")["probabilities"]
    assert maze["steps"][-1] == maze["shortest"], seed
    assert 5 * shares[-1] <= shares[0], seed
    assert all(0.28 < chances[name] < 0.38 for name in chances if "backward" in name), seed
dreams = json.loads(subprocess.check_output([sys.argv[1], *"experiment dreams --seed 1 --steps-max 2000 --json".split()]))
assert dreams["updates_with_dreams"] == dreams["updates_without"] and dreams["days"] == 4, dreams
assert dreams["trials"] > 0, dreams
assert max(dreams["hits_with_dreams"], dreams["hits_without"]) <= dreams["trials"], dreams
END

for burns in 1 0; do
    "$built/examples/robot" "$folder/own" | grep "burns today: $burns"
done

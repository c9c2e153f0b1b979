#!/usr/bin/env bash
# Checks files against other programs, the pretrained encoder, and recall on real data.
set -euo pipefail
source .ci/built.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
target/ci/files/venv/bin/python tools/bench/files/interchange.py "$built/dormouse" "$work"
target/ci/files/venv/bin/python tools/bench/files/poses.py "$built/dormouse" "$work" ${DORMOUSE_DATA:+"$DORMOUSE_DATA"}
target/ci/files/venv/bin/python tools/bench/files/formats.py "$built/dormouse" "$work"

# Memories with payloads, poses and fields, as Foxglove reads them.
printf 'x,y,yaw,room,count\n1,2,0,hall,3\n4,5,1,hall,6\n7,8,2,,9\n' >"$work/poses.csv"
"$built/dormouse" import "$work/seen.mem" "$work/pictures" --meta "$work/poses.csv"
"$built/dormouse" export "$work/seen.mem" "$work/seen.mcap"
node tools/bench/files/foxglove.mjs target/ci/files "$work/seen.mcap"

model=timm/resnet18.a1_in1k
export HF_HUB_CACHE=$PWD/target/ci/files/hub
"$built/dormouse" import "$work/hub.mem" "$work/pictures" --encoder $model
# A folder of the same weights is the same encoder, and the store finds it again with no option.
cp -rL "$HF_HUB_CACHE"/models--timm--resnet18.a1_in1k/snapshots/* "$work/model"
"$built/dormouse" import "$work/hub.mem" "$work/pictures" --encoder "$work/model" --json | grep '"imported":0'
HF_HUB_OFFLINE=1 HF_HUB_CACHE=$work/none "$built/dormouse" recall "$work/hub.mem" --file "$work/pictures/2.jpg" -k 1 --json | grep '"id":2'
target/ci/files/venv/bin/python tools/bench/files/interrupted.py "$built/dormouse" "$work" $model

if [[ -z ${DORMOUSE_DATA:-} ]]; then
    echo "skipped the figures of recall: DORMOUSE_DATA is not set"
    exit
fi
python3 tools/bench/files/quality.py "$built/dormouse" "$DORMOUSE_DATA" --encoder $model

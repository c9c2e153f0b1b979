#!/usr/bin/env bash
# Runs the commands that follow a `$` in the tutorial, and checks the results that its text relies on.
set -euo pipefail
source .ci/built.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
ln -s "$PWD/docs" "$work/docs"
cd "$work"

sed -n 's/^\$ //p' docs/tutorial.md >commands.sh
PATH=$built:$PATH bash -ex commands.sh | tee output
grep -E '^ +0 +129 ' output # The picture finds its own memory first.
grep -E '^158 .*room=store' output
grep -E '^store +42$' output       # The budget keeps all of the store room,
grep -E '^dock +[0-9]{1,2}$' output # and few of the 1,376 memories at the dock.

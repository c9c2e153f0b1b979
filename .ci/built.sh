# Sets `built` to the folder of a `dormouse` with all features, the examples and the C libraries.
# DORMOUSE_BUILT names one that exists.
built=$(realpath -m "${DORMOUSE_BUILT:-target/ci/built}")
if [[ -z ${DORMOUSE_BUILT:-} ]]; then
    cargo build --workspace --lib --examples --locked --quiet
    cargo build --all-features --locked --quiet
    # A copy, since other builds put programs with other features in its place.
    mkdir -p "$built"
    cp -r --remove-destination "${CARGO_TARGET_DIR:-target}"/debug/{dormouse,examples,libdormouse_c.{a,so}} "$built"
fi

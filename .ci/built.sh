# Sets `built` to the folder of the binary and the examples that the tests were built with. Building
# a single package would take minutes more, since its dependencies would have other features.
cargo test --workspace --locked --no-run --quiet
built=$(realpath "${CARGO_TARGET_DIR:-target}/debug")

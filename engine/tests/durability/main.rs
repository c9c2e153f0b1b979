//! The promises of `docs/durability.md`.

mod crashes;
mod simulation;
mod support;

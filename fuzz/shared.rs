//! The fuzzer runs what the seeded tests run, and only chooses the input more cleverly.

#[path = "../engine/tests/durability/forgery.rs"]
pub mod forgery;
#[path = "../engine/tests/durability/sample.rs"]
pub mod sample;
#[path = "../engine/tests/durability/simulation/mod.rs"]
pub mod simulation;

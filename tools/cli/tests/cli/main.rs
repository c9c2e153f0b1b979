//! Tests that drive the real binary.

mod bags;
mod brain;
mod care;
mod damaged_imports;
mod experiment;
mod export;
mod import;
mod meta;
mod npy;
mod photos;
mod recall;
mod remember;
mod ros;
mod run;
mod session;
mod sounds;
mod support;
mod sync;
mod tables;

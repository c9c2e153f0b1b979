//! Tests that drive the real binary.

mod bags;
mod brain;
mod care;
mod conditions;
mod damaged_imports;
mod everything;
mod experiment;
mod export;
mod import;
mod meta;
mod modalities;
mod npy;
mod photos;
mod recall;
mod remember;
mod ros;
mod round_trips;
mod run;
mod session;
mod sharing;
mod sleep;
mod sounds;
mod support;
mod sync;
mod tables;
mod update;

//! The promises of `docs/durability.md`.

mod budget;
mod control_loop;
mod crashes;
mod damage;
mod file_systems;
mod flipped_bits;
mod forgery;
mod format;
mod full_disk;
mod indexes;
mod merging;
mod order;
mod privacy;
mod readers;
mod reused_log;
mod sample;
mod simulation;
mod steps;
mod support;
mod updates;
mod writers;

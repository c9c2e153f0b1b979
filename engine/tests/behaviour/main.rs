//! What a user of the engine sees: memories, recall, sleep and refusals.

mod bad_input;
mod conditions;
mod dot_product;
mod explanations;
mod json;
mod memories;
mod merging;
mod modalities;
mod ranking;
mod recall;
mod redundancy;
mod replay_batches;
mod replay_windows;
mod reported_faults;
mod sleep;
mod steps;
mod support;
mod transfer;
mod updates;

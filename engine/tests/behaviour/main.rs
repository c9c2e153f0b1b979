//! What a user of the engine sees: memories, recall, sleep and refusals.

mod bad_input;
mod closing;
mod conditions;
mod dot_product;
mod eviction;
mod explanations;
mod filters;
mod json;
mod memories;
mod merging;
mod modalities;
mod ranking;
mod recall;
mod recorder;
mod replay_batches;
mod replay_windows;
mod sleep;
mod steps;
mod support;
mod transactions;
mod transfer;
mod updates;

//! What a user of the engine sees: memories, recall, sleep and refusals.

mod bad_input;
mod dot_product;
mod explanations;
mod json;
mod memories;
mod ranking;
mod recall;
mod reported_faults;
mod sleep;
mod support;
mod transfer;

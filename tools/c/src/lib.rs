//! The C library. `include/dormouse.h` is generated from these files, with their comments.
//!
//! Vectors, payloads and states cross as a pointer and a length. All that has many parts crosses in
//! the engine's [JSON form](dormouse::json), so a new field or filter needs no change here.
//!
//! Signatures use Rust's own types wherever C passes the same bits: `Option<&T>` is a pointer that
//! may be null, and `Option<Box<T>>` is one that the function takes over. So the compiler makes each
//! function check for null, and `unsafe` is left for text and arrays. Each body
//! runs inside `status::guard`, which turns errors and panics into a status.

#![allow(non_camel_case_types, reason = "the types have the names that C sees")]
#![allow(unsafe_code, reason = "exporting a function by its name counts as unsafe")]

// The header has these in the same order. The empty lines keep rustfmt from sorting them.
mod status;

mod store;

mod recall;

mod snapshot;

mod transaction;

mod recorder;

mod replay;

mod night;

mod sharing;

mod input;
mod logging;
mod model;
mod output;
mod step;

//! Tests that count RAM, and so run one at a time in a program of their own.

mod growth;
mod limits;
mod month;

use std::alloc::System;

use cap::Cap;
use parking_lot::Mutex;

#[global_allocator]
static RAM: Cap<System> = Cap::new(System, usize::MAX);
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

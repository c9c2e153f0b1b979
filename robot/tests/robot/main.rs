//! The robot's tests. None starts another process, so all run under emulation.

#[cfg(target_os = "linux")]
mod config;
mod drivers;
mod learners;
mod life;
mod pose;
mod safety;
mod simulator;
mod support;
mod watch;

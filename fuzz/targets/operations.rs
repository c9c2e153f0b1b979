//! Operations, crashes and disk errors, beside a plain model.
#![no_main]

use dormouse_fuzz::simulation::{Trial, Workload};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let workload = Workload::from_bytes(bytes);
    Trial::new(&workload, 0).run(&workload, 0).unwrap();
});

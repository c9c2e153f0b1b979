//! Seeds, and how long to run them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use crate::simulation::Verdict;

/// Runs the test on the first `quick` seeds, or on the one in `DORMOUSE_SEED`. With
/// `DORMOUSE_SECONDS` it goes on for that long, from that seed or from a random one.
pub fn for_seeds(quick: u64, test: impl Fn(u64) -> Verdict) {
    let (start, seconds) = (Instant::now(), setting("DORMOUSE_SECONDS"));
    let seeds = match (setting("DORMOUSE_SEED"), seconds) {
        (Some(seed), None) => seed..seed + 1,
        (first, Some(_)) => first.unwrap_or_else(|| fastrand::u64(..1 << 40))..u64::MAX,
        (None, None) => 0..quick,
    };
    let name = std::thread::current().name().unwrap_or_default().to_owned();
    let mut passed = 0;
    for seed in seeds.take_while(|_| seconds.is_none_or(|limit| start.elapsed().as_secs() < limit))
    {
        let verdict = catch_unwind(AssertUnwindSafe(|| test(seed)));
        if let Err(fault) = verdict.unwrap_or_else(|_| Err("it panicked".into())) {
            panic!(
                "{fault}\nreplay: DORMOUSE_SEED={seed} cargo test -p dormouse --test durability {name}"
            );
        }
        passed += 1;
    }
    println!("{name}: {passed} seeds passed");
}

pub fn setting(name: &str) -> Option<u64> {
    std::env::var(name)
        .ok()
        .map(|text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

pub struct KilledOnDrop(pub std::process::Child);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

//! A damaged destination gives an error, and never a wrong store.

use std::fs;

use dormouse::{Step, Store};
use dormouse_fleet::Error;

use crate::support::*;

fn pushed_twice(site: &Site) -> Store {
    let store = site.store("robot");
    for day in 0..2 {
        let memory = seen(day).tag("door").payload("image/jpeg", [day; 9]);
        commit(&store, |transaction| {
            _ = transaction.remember(memory).put_state("brain", [day]).push_step(Step::default())
        });
        site.push(&store);
    }
    store
}

#[track_caller]
fn assert_damaged(site: &Site) {
    let outcome = site.fleet().pull(site.path("new"), None);
    assert!(matches!(outcome, Err(Error::Damaged(_))), "{outcome:?}");
    assert!(!site.path("new").exists() && !site.path(".new.pulling").exists());
}

#[test]
fn a_flipped_bit_or_a_cut_is_noticed() {
    let site = Site::new();
    pushed_twice(&site);
    for file in site.pushes() {
        let intact = fs::read(&file).unwrap();
        // The first four bytes are never read.
        for at in (4..intact.len()).step_by(101).chain(intact.len() - 8..intact.len()) {
            let mut flipped = intact.clone();
            flipped[at] ^= 1 << (at % 8);
            for damaged in [&flipped, &intact[..at - 4]] {
                fs::write(&file, damaged).unwrap();
                assert_damaged(&site);
            }
        }
        fs::write(&file, intact).unwrap();
    }
}

#[test]
fn a_missing_or_foreign_push_is_noticed_and_a_whole_push_mends_it() {
    let (site, other) = (Site::new(), Site::new());
    let store = pushed_twice(&site);
    pushed_twice(&other);
    let first = &site.pushes()[0];
    fs::copy(&other.pushes()[0], first).unwrap();
    assert_damaged(&site);
    fs::copy(&site.pushes()[1], first).unwrap();
    assert_damaged(&site);
    fs::remove_file(first).unwrap();
    assert_damaged(&site);

    let mut options = site.options();
    (options.whole, options.ledger) = (true, None);
    site.fleet().push(&store, &options).unwrap();
    assert_eq!(site.pushes().len(), 1);
    site.assert_holds(&store);
}

//! Where a pull may put a store, and what it brings back.

use std::fs;

use dormouse::{Header, Item, Restore};
use dormouse_fleet::Error;

use crate::support::*;

#[test]
fn a_pull_never_overwrites_anything_else() {
    let site = Site::new();
    let (store, other) = (site.store("robot"), site.store("other"));
    fill(&store, 3);
    fill(&other, 1);
    site.push(&store);
    fill(&site.pull("ahead"), 1);
    drop(site.store("blank"));
    fs::create_dir(site.path("folder")).unwrap();
    for file in ["file", "folder/notes", "blank/notes"] {
        fs::write(site.path(file), "mine").unwrap();
    }
    for name in ["other", "ahead", "file", "folder", "blank"] {
        let read =
            || Vec::from_iter(files(&site.path(name)).iter().map(|file| fs::read(file).unwrap()));
        let (before, outcome) = (read(), site.fleet().pull(site.path(name), None));
        assert!(matches!(outcome, Err(Error::Occupied { .. })), "{name}: {outcome:?}");
        assert!(read() == before);
    }
}

#[test]
fn a_pull_fills_an_empty_folder_or_a_blank_store_and_can_be_run_again() {
    let site = Site::new();
    let store = site.store("robot");
    fill(&store, 3);
    site.push(&store);
    drop(site.store("blank"));
    fs::create_dir(site.path("empty")).unwrap();
    fill(&site.store(".cut.pulling/new"), 1);
    for name in ["blank", "empty", "cut", "deep/down"] {
        assert_same(&site.pull(name), &store);
        assert!(site.fleet().pull(site.path(name), None).unwrap().unchanged);
    }
    assert!(!site.path(".cut.pulling").exists());
}

#[test]
fn a_store_that_fills_its_budget_comes_back_whole() {
    let site = Site::new();
    let store = builder().modality("visual", 2, dormouse::Metric::L2).bytes_max(1_000_000);
    let store = store.open(site.path("robot")).unwrap();
    for _ in 0..100 {
        store
            .remember_many((0..10).map(|number| seen(number).payload("image/jpeg", [number; 2000])))
            .unwrap();
    }
    assert!(store.snapshot().stats().memories < 500);
    site.push(&store);
    let pulled = site.pull("new");
    assert_eq!(pulled.snapshot().stats().memories, store.snapshot().stats().memories);
    assert!(contents(&pulled) == contents(&store) && pulled.bytes().unwrap() <= 1_000_000);
}

#[test]
fn one_of_several_robots_must_be_named() {
    let site = Site::new();
    let pull = |robot| site.fleet().pull(site.path("new"), robot).unwrap_err();
    assert!(pull(None).to_string().starts_with("no robot has pushed"));
    for name in ["scout", "rover"] {
        site.push_as(&site.store(name), name).unwrap();
    }
    assert!(matches!(pull(None), Error::SeveralRobots { robots } if robots == ["rover", "scout"]));
    assert!(pull(Some("tank")).to_string().starts_with("no robot \"tank\" has pushed"));
}

#[test]
fn the_dot_product_comes_back_with_its_zero_vectors() {
    let site = Site::new();
    let rover = builder().modality("words", 2, dormouse::Metric::Dot).open(site.path("rover"));
    let rover = rover.unwrap();
    let heard = |vector| dormouse::Memory::new().vector("words", vector);
    rover.remember_many([[0.0, 0.0], [1.0, 2.0]].map(heard)).unwrap();
    site.push(&rover);
    let query = dormouse::Query::new("words", &[1.0, 1.0]).exact();
    let hits = site.pull("copy").recall(query).unwrap();
    let hits: Vec<_> = hits.iter().map(|hit| (hit.id.0, hit.distance)).collect();
    assert_eq!(hits, [(2, -3.0), (1, 0.0)]);
}

#[test]
fn a_budget_comes_back_however_much_of_it_the_states_take() {
    let site = Site::new();
    let visual = builder().modality("visual", 2, dormouse::Metric::L2);
    let store = visual.bytes_max(10_000_000).open(site.path("robot")).unwrap();
    fill(&store, 3);
    for version in [1, 2] {
        commit(&store, |transaction| {
            transaction.put_state("brain", vec![version; 1_500_000]);
        });
    }
    site.push(&store);
    site.assert_holds(&store);
}

#[test]
fn a_pull_brings_back_the_count_of_evictions() {
    let site = Site::new();
    let store = site.store("robot");
    let mut restore = Restore::merge(&store);
    restore.add(Item::Header(Header { evicted: 7, ..Header::default() })).unwrap();
    restore.finish().unwrap();
    site.push(&store);
    assert_eq!(site.pull("card").snapshot().stats().evicted, 7);
}

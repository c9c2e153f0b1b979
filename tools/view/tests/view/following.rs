//! Viewing a store that another handle writes.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use dormouse::{Memory, Metric, Store};
use serde_json::json;

use crate::support::*;

fn files(folder: &Path) -> BTreeMap<std::ffi::OsString, Vec<u8>> {
    let entries = folder.read_dir().unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn viewing_changes_no_byte_and_takes_no_lock() {
    let (store, folder) = store();
    store.remember_many([seen(1.0).payload("image/png", "x"), seen(2.0), seen(9.0)]).unwrap();
    store.nrem().unwrap().dream(|_| 0.5).unwrap();
    drop(store);
    let before = files(folder.path());

    let server = serve(&folder);
    let nearest = wait_for(&server, "nearest?id=2", |lists| !lists.is_null());
    assert_eq!(each(&nearest[0]["hits"], "/card/id"), ["1", "3"]);
    assert!((nearest[0]["hits"][1]["distance"].as_f64().unwrap() - 7.0).abs() < 0.07);
    assert_eq!(get(&server, "nearest?id=99"), json!([]), "it may have gone since it was shown");
    let map = "map?columns=9&rows=9&layout=visual&feelings=true";
    for question in ["store", map, "timeline", "memory?id=1", "memory?id=4", "dreams", "forgetting"]
    {
        get(&server, question);
    }
    assert_eq!(fetch(&server, "/api/payload?id=1").body, b"x");
    assert_eq!(post(&server, "/api/press?button=good"), 404);
    assert!(files(folder.path()) == before);
    Store::open(folder.path()).unwrap();
}

#[test]
fn the_view_follows_a_writer_and_says_when_the_store_is_gone() {
    let (store, folder) = store();
    let server = serve(&folder);
    assert_eq!(get(&server, "timeline"), json!([]));
    assert_eq!(get(&server, "map?columns=9&rows=9&layout=visual")["dots"], json!([]));
    let ids = store.remember_many([seen(1.0), seen(2.0)]).unwrap();
    wait_for(&server, "store", |store| store["memories"] == 2);
    store.forget(ids[0]).unwrap();
    store.compact().unwrap();
    wait_for(&server, "memory?id=1", |memory| memory.is_null());

    drop((store, folder));
    wait_for(&server, "store", |store| store["problem"].is_string());
    assert_eq!(get(&server, "memory?id=2")["sketches"][0]["values"], json!([2.0, 0.0, 0.0]));
}

#[test]
fn a_damaged_memory_is_reported_and_the_rest_are_shown() {
    let (store, folder) = store();
    store.remember_many([seen(1.0).note("a note to damage"), seen(2.0)]).unwrap();
    let server = serve(&folder);
    wait_for(&server, "nearest?id=2", |lists| !lists.is_null());
    for (name, mut bytes) in files(folder.path()) {
        if let Some(at) = bytes.windows(6).position(|six| six == b"damage") {
            bytes[at] ^= 1;
            fs::write(folder.path().join(name), bytes).unwrap();
        }
    }
    let weakest = &get(&server, "forgetting")["weakest"];
    assert!(weakest[0]["absence"].as_str().unwrap().contains("damaged"), "{weakest}");
    assert_eq!(weakest[1]["nights_left"], 100);
    assert_eq!(fetch(&server, "/api/memory?id=1").status, 500);
}

#[test]
fn a_new_store_in_the_same_place_is_shown_with_nothing_of_the_old() {
    let (store, folder) = store();
    store.remember(seen(1.0).tag("old")).unwrap();
    let server = serve(&folder);
    wait_for(&server, "nearest?id=1", |lists| !lists.is_null());
    let (old, map) = (get(&server, "store"), "map?columns=1&rows=1&layout=visual");
    get(&server, map);
    drop(store);

    fs::remove_dir_all(folder.path()).unwrap();
    let store = Store::builder().modality("visual", 1, Metric::L2).open(folder.path()).unwrap();
    store.remember(Memory::new().vector("visual", [1.0]).tag("new")).unwrap();
    let new = wait_for(&server, "store", |store| store["tags"] == json!([["new", 1]]));
    assert!(new["revision"] == old["revision"] && new["identity"] != old["identity"]);
    assert!(new["problem"].is_null());
    assert_eq!(get(&server, map)["laid_out"], 1);
}

#[test]
fn under_the_dot_product_a_memory_need_not_be_among_its_own_nearest() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::builder().modality("visual", 3, Metric::Dot).open(folder.path()).unwrap();
    store.remember_many([1.0, 0.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(seen)).unwrap();
    let server = serve(&folder);
    let nearest = wait_for(&server, "nearest?id=1", |lists| !lists.is_null());
    assert_eq!(nearest[0]["metric"], "dot");
    assert_eq!(each(&nearest[0]["hits"], "/card/id"), ["7", "6", "5", "4"]);
    assert!((nearest[0]["hits"][0]["distance"].as_f64().unwrap() + 6.0).abs() < 0.06);
    assert_eq!(each(&get(&server, "nearest?id=2")[0]["hits"], "/distance"), [0.0; 4]);
}

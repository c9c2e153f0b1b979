//! Adding one robot's memories to another's.

use dormouse::{Change, Filter, Memory, Metric, Modality, Store, Transform};

use crate::support::*;

/// Returns how many memories were added, and how many updated.
fn merge(site: &Site, store: &Store, robot: &str) -> (usize, usize) {
    let merged = site.fleet().merge(store, Some(robot)).unwrap();
    (merged.added, merged.updated)
}

#[test]
fn merged_memories_are_tagged_with_their_robot_and_added_once() {
    let site = Site::new();
    let (rover, scout) = (site.store("rover"), site.store("scout"));
    rover.remember_many([seen(1).key("door"), seen(2).tag("hall")]).unwrap();
    commit(&rover, |transaction| _ = transaction.put_state("brain", [1]));
    let own = scout.remember(seen(9).key("door")).unwrap();
    site.push(&rover);
    assert_eq!([merge(&site, &scout, "rover"), merge(&site, &scout, "rover")], [(2, 0), (0, 0)]);
    let (snapshot, marked) = (scout.snapshot(), Filter::new().tag("robot:rover"));
    let ids: Vec<_> = snapshot.list(&marked).unwrap().map(|memory| memory.id).collect();
    assert_eq!(snapshot.summary(ids[1]).unwrap().tags, ["hall", "robot:rover"]);
    assert_eq!(
        (snapshot.find("door").unwrap(), snapshot.state("brain").unwrap()),
        (Some(own), None)
    );

    // What the scout forgets stays forgotten, and what the rover changes follows.
    scout.forget(ids[1]).unwrap();
    rover.remember_many([seen(3).key("door"), seen(4)]).unwrap();
    site.push(&rover);
    assert_eq!(merge(&site, &scout, "rover"), (1, 1));
    assert_eq!(scout.snapshot().vector(ids[0], "visual").unwrap().unwrap(), [3.0, 1.0]);

    site.push_as(&scout, "scout").unwrap();
    assert_eq!([merge(&site, &rover, "scout"), merge(&site, &rover, "rover")], [(1, 0), (0, 0)]);
}

#[test]
fn a_modality_that_differs_stops_a_merge_before_anything_is_added() {
    let site = Site::new();
    let rover = site.store("rover");
    fill(&rover, 2);
    site.push(&rover);
    let scout = builder().modality("visual", 2, Metric::Cosine).open(site.path("scout")).unwrap();
    assert!(site.fleet().merge(&scout, None).unwrap_err().to_string().contains("metric"));
    assert_eq!(scout.snapshot().stats().memories, 0);
}

#[test]
fn a_copy_follows_a_new_key_and_loses_what_its_original_loses() {
    let site = Site::new();
    let (rover, scout) = (site.store("rover"), site.store("scout"));
    let full = seen(1).key("door").note("ajar").place(1.0, 2.0).frame("map").field("room", "hall");
    let ids = rover.remember_many([full.payload("x", [1]), Memory::new().note("bare")]).unwrap();
    site.push(&rover);
    assert_eq!(merge(&site, &scout, "rover"), (2, 0));
    scout.pin(ids[0]).unwrap();

    let removal =
        ["key", "note", "place", "payload", "room"].into_iter().fold(Change::new(), Change::unset);
    commit(&rover, |transaction| {
        transaction
            .update(ids[0], removal)
            .update(ids[1], Memory::new().key("door").field("open", true));
    });
    site.push(&rover);
    assert_eq!([merge(&site, &scout, "rover"), merge(&site, &scout, "rover")], [(0, 2), (0, 0)]);
    for (id, key_end) in ids.into_iter().zip(["/1", "/2/door"]) {
        let copy = scout.snapshot().memory(id).unwrap();
        assert!(copy.key.as_ref().unwrap().ends_with(key_end));
        let original =
            rover.snapshot().memory(id).unwrap().tag("robot:rover").source("robot:rover");
        assert_eq!(copy, Memory { key: copy.key.clone(), ..original }.pinned(id.0 == 1));
    }
}

#[test]
fn updates_that_take_several_batches_all_arrive() {
    let site = Site::new();
    let rover = site.store("rover");
    let scout = builder().bytes_max(1_000_000).open(site.path("scout")).unwrap();
    let ids = fill(&rover, 50);
    site.push(&rover);
    merge(&site, &scout, "rover");
    commit(&rover, |transaction| {
        _ = transaction.update(ids.clone(), Memory::new().payload("x", [1; 2000]))
    });
    fill(&rover, 1);
    site.push(&rover);
    assert_eq!(merge(&site, &scout, "rover"), (1, 50));
    assert!(ids.into_iter().all(|id| scout.snapshot().payload(id).unwrap().is_some()));
}

#[test]
fn correcting_a_map_brings_no_forgotten_memory_back() {
    let site = Site::new();
    let (rover, scout) = (site.store("rover"), site.store("scout"));
    let ids = rover.remember_many([1, 2].map(|x| seen(x).place(1.0, 2.0))).unwrap();
    site.push(&rover);
    merge(&site, &scout, "rover");
    scout.forget(ids[1]).unwrap();
    commit(&rover, |transaction| {
        _ = transaction.update(Filter::new(), Transform::planar(1.0, 0.0, 0.0).unwrap())
    });
    site.push(&rover);
    assert_eq!(merge(&site, &scout, "rover"), (0, 1));
    assert_eq!(scout.snapshot().summary(ids[0]).unwrap().place.unwrap().x, 2.0);
}

#[test]
fn copies_get_their_vectors_under_a_modalitys_new_name() {
    let site = Site::new();
    let (rover, scout) = (site.store("rover"), site.store("scout"));
    let id = rover.remember(seen(1)).unwrap();
    site.push(&rover);
    merge(&site, &scout, "rover");
    commit(&rover, |transaction| _ = transaction.rename_modality("visual", "camera"));
    site.push(&rover);
    assert_eq!([merge(&site, &scout, "rover"), merge(&site, &scout, "rover")], [(0, 1), (0, 0)]);
    assert_eq!(scout.snapshot().vector(id, "camera").unwrap().unwrap(), [1.0, 1.0]);

    // The old name comes back with another width, so the scout must give up its own use of it.
    commit(&rover, |transaction| _ = transaction.define(Modality::new("visual", 1, Metric::L2)));
    commit(&rover, |transaction| _ = transaction.update(id, Memory::new().vector("visual", [7.0])));
    site.push(&rover);
    assert!(site.fleet().merge(&scout, None).unwrap_err().to_string().contains("\"visual\""));
    commit(&scout, |transaction| _ = transaction.drop_modality("visual"));
    assert_eq!(merge(&site, &scout, "rover"), (0, 1));
    assert_eq!(scout.snapshot().vector(id, "visual").unwrap().unwrap(), [7.0]);
}

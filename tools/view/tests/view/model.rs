//! Frames, fields, conditions, updates, and modalities that come and go.

use dormouse::{Memory, MemoryId, Metric, Modality, Orientation};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_map_draws_one_frame_at_a_time() {
    let (store, folder) = store();
    let at = |x: f64| seen(1.0).place(x, 0.0);
    let upstairs = [at(10.0).frame("floor2"), at(20.0).frame("floor2")];
    store.remember_many([at(1.0).frame("floor1").field("room", "hall"), at(5.0)]).unwrap();
    store.remember_many(upstairs).unwrap();
    let server = serve(&folder);

    assert_eq!(get(&server, "store")["frames"], json!(["", "floor1", "floor2"]));
    for (filter, frame, left, right) in [
        ("", "floor2", 10.0, 20.0),
        ("frame=floor1", "floor1", 1.0, 1.0),
        ("frame=", "", 5.0, 5.0),
        ("where=room+%3D+'hall'", "floor1", 1.0, 1.0),
    ] {
        let map = get(&server, &format!("map?columns=9&rows=9&{filter}"));
        assert_eq!(map["frame"], frame, "{filter}");
        assert_eq!(map["bounds"], json!([left, 0.0, right, 0.0]), "{filter}");
    }
}

#[test]
fn a_mistake_in_a_condition_is_refused_with_its_position() {
    let (store, folder) = store();
    store.remember(seen(1.0).field("room", "hall")).unwrap();
    let server = serve(&folder);
    for (condition, position) in [("score+%3E+)", 9), ("pinned+or+rom+%3D+'hall'", 11)] {
        let reply = fetch(&server, &format!("/api/timeline?where={condition}"));
        let answer: Value = serde_json::from_slice(&reply.body).unwrap();
        assert_eq!((reply.status, &answer["position"]), (400, &json!(position)), "{answer}");
    }
}

#[test]
fn a_memory_without_vectors_shows_its_pose_and_fields_and_follows_an_update() {
    let (store, folder) = store();
    let memory = Memory::new().orientation(Orientation::from_yaw(0.0).unwrap()).frame("map");
    store.remember_many([memory.field("serial", i64::MAX), seen(1.0)]).unwrap();
    let server = serve(&folder);

    let before = get(&server, "memory?id=1");
    assert_eq!(
        [&before["card"]["heading"], &before["card"]["frame"]],
        [&json!(0.0), &json!("map")]
    );
    assert_eq!(before["fields"], json!([["serial", "9223372036854775807"]]));
    assert_eq!(wait_for(&server, "nearest?id=1", |lists| !lists.is_null()), json!([]));
    assert_eq!(get(&server, "map?columns=1&rows=1")["layout"], "visual");

    let mut transaction = store.transaction();
    transaction.update(MemoryId(1), Memory::new().field("serial", "lost"));
    transaction.commit().unwrap();
    let is_newer = |after: &Value| after["card"]["revision"] != before["card"]["revision"];
    assert_eq!(
        wait_for(&server, "memory?id=1", is_newer)["card"]["fields"],
        json!([["serial", "lost"]])
    );
}

#[test]
fn modalities_can_be_renamed_dropped_and_added_again() {
    let (store, folder) = store();
    store.remember_many([seen(1.0), seen(2.0)]).unwrap();
    store.nrem().unwrap().dream(|_| 0.0).unwrap();
    let server = serve(&folder);
    get(&server, "map?columns=1&rows=1&layout=visual");

    let mut transaction = store.transaction();
    transaction.rename_modality("visual", "old").define(Modality::new("visual", 4, Metric::L2));
    transaction.commit().unwrap();
    let wide = |last: f32| Memory::new().vector("visual", [0.0, 0.0, 0.0, last]);
    store.remember_many([wide(0.0), wide(7.0)]).unwrap();
    wait_for(&server, "store", |store| store["memories"] == 4);
    let bounds = &get(&server, "map?columns=1&rows=1&layout=visual")["bounds"];
    assert_eq!((bounds[2].as_f64().unwrap() - bounds[0].as_f64().unwrap()).round(), 7.0);
    assert_eq!(get(&server, "dreams")["scenes"][0]["parts"][0]["modality"], "old");

    let mut transaction = store.transaction();
    transaction.drop_modality("old");
    transaction.commit().unwrap();
    wait_for(&server, "memory?id=1", |memory| memory["sketches"] == json!([]));
    assert_eq!(get(&server, "map?columns=1&rows=1&modality=visual")["matches"], 2);
    for question in ["dreams", "forgetting", "timeline"] {
        get(&server, question);
    }
}

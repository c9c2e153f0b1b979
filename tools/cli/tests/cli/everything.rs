//! The store with everything filled in, which round trips start from.
//!
//! `fixtures/everything.jsonl` is its export, for the tests of PostgreSQL and Python. After changing
//! the store, write that file again:
//!
//! ```sh
//! cargo test -p dormouse-cli --test cli write_the_fixture -- --ignored
//! ```

use std::path::Path;

use dormouse::{
    Change, Dream, End, Fields, Item, Kind, Memory, MemoryId, Metric, Modality, Orientation,
    Payload, Place, SettingsPatch, Step, Store, Time, Transform, Value,
};

use crate::support::Shell;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/everything.jsonl");
const NOW: Time = Time(1_769_904_000_000_000_000);

fn value_of(kind: Kind) -> (&'static str, Value) {
    match kind {
        Kind::Boolean => ("open", true.into()),
        // A float cannot hold it.
        Kind::Integer => ("count", ((1_i64 << 53) + 1).into()),
        Kind::Float => ("confidence", 0.93.into()),
        Kind::Text => ("room", "=küche, \"east\"".into()),
        Kind::Texts => ("objects", ["cup", "sink; steel"].into()),
    }
}

/// There is no `..` here, so that a new part of a memory breaks the build until it has a value.
/// Each round trip then fails until its format holds that part, or lists it as lost.
fn every_part() -> Memory {
    let vectors = Memory::new()
        .vector("camera", [0.6, -0.8, 1e-7])
        .encoder("net v2")
        .vector("laser", [1.5, 2.25])
        .encoder("lidar");
    Memory {
        vectors: vectors.vectors,
        key: Some("every part".into()),
        time: Some(Time(1_769_848_200_000_000_001)),
        place: Some(Place { x: 2.0, y: -1.5, z: Some(0.1) }),
        orientation: Some(Orientation::new([0.1, -0.3, 0.5, 0.806]).unwrap()),
        frame: Some("floor1".into()),
        fields: Kind::ALL.into_iter().map(value_of).collect::<Fields>(),
        episode: Some(3),
        tags: Some(vec!["dock".into(), "north, upper".into()]),
        note: Some("A \"door\",\nand a second line".into()),
        source: Some("drive.mcap#7".into()),
        payload: Some(Payload { media_type: "image/png".into(), bytes: vec![0, 255, 10, 13] }),
        score: Some(2.5),
        pinned: Some(true),
        dream: Some(Dream {
            sources: vec![("camera".into(), MemoryId(1))],
            reaction: 0.25,
            night: 7,
        }),
    }
}

/// None is the default.
fn every_setting() -> SettingsPatch {
    SettingsPatch {
        score_initial: Some(1.5),
        score_max: Some(8.0),
        reinforcement: Some(0.2),
        decay: Some(0.125),
        dream_boost: Some(0.0625),
        dream_share: Some(0.5),
        dream_cap_min: Some(50),
        steps_max: Some(3),
        bytes_max: Some(Some(64_000_000)),
        merge_within: Some([("laser".into(), 0.015625)].into()),
        merge_radius: Some(0.5),
    }
}

/// Makes the store, through a history that leaves parts of it in segments and parts in the log.
pub fn make(path: &Path) {
    let store = Store::builder()
        .clock(|| NOW)
        .settings(every_setting())
        .modality("dropped", 1, Metric::Dot)
        .define(Modality::new("camera", 3, Metric::Cosine).encoder("net v2"))
        .define(Modality::new("laser", 2, Metric::L2).encoder("lidar"))
        .modality("unused", 4, Metric::Dot)
        .open(path)
        .unwrap();
    let remember = |memory| store.remember(memory).unwrap();
    let fact = remember(Memory { dream: None, ..every_part() }.vector("dropped", [1.0]));
    let forgotten = remember(Memory::new().vector("laser", [9.0, 9.0]));
    let corrected =
        remember(Memory::new().vector("laser", [0.0, -1.0]).place(1.0, 0.0).note("odd"));
    remember(Memory::new().vector("dropped", [2.0]).tag("lost its only vector"));
    remember(Memory::new().key("no vector").field("room", "hall").field("confidence", 1.0));
    // Values that a format may mistake for another kind, or for none.
    let texts = Memory::new().field("room", "12").field("label", "").field("count", "many");
    remember(texts.field("objects", Vec::new()).field("open", false).frame("floor2"));
    store.forget(forgotten).unwrap();
    let mut night = store.nrem().unwrap();
    night.seed(1);
    night.dream(|_| 0.5).unwrap().unwrap();
    drop(night);

    remember(every_part().key("a dream with every part"));
    let facing = Memory::new().orientation(Orientation::from_yaw(0.0).unwrap()).frame("floor2");
    let change = Change::from(facing.field("count", -2)).unset("note").add_tag("checked");
    store.update(corrected, change.transform(Transform::planar(0.5, 2.0, 0.0).unwrap())).unwrap();
    store.reinforce(fact).unwrap();
    // The highest id is then no memory's.
    store.forget(remember(Memory::new().note("gone"))).unwrap();

    let mut transaction = store.transaction();
    for (action, end) in (0..).zip([None, Some(End::Terminal), None, Some(End::Truncated)]) {
        transaction.push_step(Step {
            observation: vec![0.5, action as f32].into(),
            action: u32::into(action),
            stream: 0,
            final_observation: None,
            reward: -0.25,
            end,
        });
    }
    transaction.put_state("map", [1, 2]).put_state("map", [0, 255, 3]).put_state("calibration", []);
    transaction.drop_modality("dropped").rename_modality("camera", "visual");
    transaction.commit().unwrap();
    store.close().unwrap();
}

/// All that a store holds, apart from the states in which an import or a pull notes its work.
pub fn items(path: &Path) -> Vec<Item> {
    let snapshot = Store::builder().read_only(true).open(path).unwrap().snapshot();
    let is_content = |item: &Item| match item {
        Item::State { name, .. } => !name.starts_with("dormouse."),
        _ => true,
    };
    snapshot.items().map(Result::unwrap).filter(is_content).collect()
}

#[test]
fn no_part_is_left_empty() {
    let parts = format!("{:?} {:?}", every_part(), every_setting());
    assert!(!parts.contains("None") && !parts.contains("[]"), "{parts}");
}

#[test]
fn the_fixture_holds_this_store() {
    let shell = Shell::new();
    make(&shell.path("made"));
    shell.write("everything.jsonl", std::fs::read(FIXTURE).unwrap());
    shell.ok("import imported everything.jsonl");
    assert_eq!(items(&shell.path("imported")), items(&shell.path("made")));
}

#[test]
#[ignore = "it writes into the source tree"]
fn write_the_fixture() {
    let shell = Shell::new();
    make(&shell.path("made"));
    shell.ok("export made everything.jsonl");
    std::fs::write(FIXTURE, shell.read("everything.jsonl")).unwrap();
}
